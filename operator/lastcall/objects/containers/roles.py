"""What part a container plays in its pod, told from its name, image, program and ports."""

import re
from functools import lru_cache
from typing import Literal

Role = Literal["app", "front", "store", "pooler", "cloud-sql", "istio", "linkerd", "consul", "helper"]
"""`front` is a reverse proxy, `store` a database, cache or queue, and `helper` one that no request needs."""

# Searched in "NAME IMAGE".
_SIDECARS: dict[Role, re.Pattern[str]] = {
    "istio": re.compile(r"^istio-proxy |istio/proxyv2"),
    "linkerd": re.compile(r"^linkerd-proxy |linkerd/proxy\b"),
    "consul": re.compile(r"^consul-dataplane[\w-]* "),
    "cloud-sql": re.compile(r"cloud-?sql-proxy|gce-proxy|alloydb-auth-proxy"),
    "helper": re.compile(r"exporter|fluent-?(bit|d)|filebeat|promtail|reload|vault-agent|git-sync|\botel"),
}
# Whole names of images or programs: redis-commander and mongo-express are applications.
_PRODUCTS: dict[Role, re.Pattern[str]] = {
    "front": re.compile(
        r"nginx(-unprivileged)?|openresty|envoy|haproxy|caddy|httpd|apache2?|varnishd?|(oauth2|kube-rbac)-proxy"
    ),
    "pooler": re.compile(r"pgbouncer|pgpool2?|pgcat|odyssey|proxysql|twemproxy|nutcracker|mcrouter"),
    "store": re.compile(
        r"(postgres(ql)?|postgis|pgvector|timescaledb|spilo|mysqld?|mariadb|percona|mongo(d|db)?|couchdb|neo4j"
        r"|redis|valkey|keydb|dragonfly|memcached|etcd|zookeeper|cassandra|scylla|cockroach|clickhouse|influxdb"
        r"|elasticsearch|opensearch|solr|meilisearch|typesense|qdrant|weaviate|minio|prometheus|mssql"
        r"|rabbitmq|(cp-)?kafka|redpanda|nats|pulsar|activemq|(eclipse-)?mosquitto|emqx|beanstalkd"
        r"|(document|ferret|arango|quest|surreal|rethink|cockroach|scylla|dynamo)db|hazelcast|([\w-]+-)(db|database))"
        r"(-(server|stack|cluster|galera|repmgr|ha|oss|sentinel|streaming|artemis|community|local|[a-z]*\d+))*"
    ),
}
# PostgreSQL, MySQL, SQL Server, Redis, MongoDB, AMQP, memcached and etcd
_STORE_PORTS = frozenset((5432, 3306, 1433, 6379, 27017, 5672, 11211, 2379, 2380))
_PROXY = re.compile(r"proxy|router|pool")


@lru_cache(maxsize=1024)
def role_of(name: str, image: str, program: str, ports: frozenset[int]) -> Role:
    names = f"{name} {image}"
    if sidecar := next((role for role, pattern in _SIDECARS.items() if pattern.search(names)), None):
        return sidecar
    repository = image.partition("@")[0].rpartition("/")[2].partition(":")[0]
    # The program goes first, as one image can hold several servers.
    for word in (program, repository, name):
        if product := next((role for role, pattern in _PRODUCTS.items() if pattern.fullmatch(word)), None):
            return product
    if ports and ports <= _STORE_PORTS:
        return "pooler" if _PROXY.search(names) else "store"
    return "app"
