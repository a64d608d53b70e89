Istio outlasts the application: {podAnnotations: &istio {sidecar.istio.io/inject: "true"}, finds: nothing}
Istio, whose mesh-wide drain may be longer than a fix would set:
  {hook: 10, podAnnotations: *istio, finds: warning, says: "after 5 s by default, unless it is a native"}
Istio by the Namespace:
  hook: 10
  others: &injected [{kind: Namespace, name: default, metadata: {labels: {istio-injection: enabled}}}]
  finds: warning
  says: after 5 s by default
a pod that opts out: {hook: 10, others: *injected, podAnnotations: {sidecar.istio.io/inject: "false"}, finds: nothing}
a label that Istio does not know:
  {hook: 10, others: [{kind: Namespace, name: default, metadata: {labels: {istio-injection: "off"}}}], finds: nothing}
Istio drains long enough:
  {hook: 10, podAnnotations: {<<: *istio, proxy.istio.io/config: '{"terminationDrainDuration": "10s"}'}, finds: nothing}
Istio waits for its connections:
  hook: 10
  podAnnotations: {<<: *istio, proxy.istio.io/config: "proxyMetadata: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: 'true'}"}
  finds: nothing
Istio as a native sidecar: {hook: 10, podAnnotations: {<<: *istio, sidecar.istio.io/nativeSidecar: "true"}, finds: nothing}
the profile says that it is native: {hook: 10, podAnnotations: *istio, profile: {shutdown: {nativeSidecars: true}}, finds: nothing}
Linkerd: {podAnnotations: &linkerd {linkerd.io/inject: enabled}, finds: warning, says: at once}
Linkerd waits:
  {podAnnotations: {<<: *linkerd, config.alpha.linkerd.io/proxy-wait-before-exit-seconds: "5"}, finds: nothing}
the Cloud SQL proxy: {sidecars: [&sql {name: sql, image: cloud-sql-proxy}], finds: warning, says: exits at once, advises: --min-sigterm-delay, fixable: true}
with a delay: {sidecars: [{<<: *sql, args: [--min-sigterm-delay=5s]}], finds: nothing}
waiting for open connections: {sidecars: [{<<: *sql, args: [--max-sigterm-delay=30s]}], finds: info, says: only for the connections that are open}
as a native sidecar: {pod: {initContainers: [{<<: *sql, restartPolicy: Always}]}, finds: nothing}
version 1, which lacks that flag:
  sidecars: [{name: sql, image: "gcr.io/cloudsql-docker/gce-proxy:1.37.10"}]
  finds: warning
  says: exits at once
  advises: "`restartPolicy: Always`. The flag -term_timeout"
  fixable: true
the advice allows for the sleep that the server still lacks:
  {hook: null, sidecars: [*sql], finds: warning, says: exits at once, advises: sleep of 10 s, fixable: true}
beside a worker: {hook: null, service: null, sidecars: [*sql], finds: nothing}
beside a worker that sleeps: {service: null, sidecars: [*sql], finds: warning, says: may need it for 5 s, fixable: true}
a connection pooler:
  container: {args: [--graceful-timeout=20]}
  sidecars: [{name: db, image: edoburu/pgbouncer, lifecycle: {preStop: {sleep: {seconds: 10}}}}]
  finds: warning
  says: db is stopped after 10 s, while web may need it for 25 s
  fixable: true
nginx before an application:
  container: &nginx {image: "nginx:1.27"}
  sidecars: [&app {name: app, image: shop/hotels, ports: [{containerPort: 9000}]}]
  finds: warning
  says: app is stopped at once, while web serves for 5 s
  fixable: true
both sleep: {container: *nginx, sidecars: [{<<: *app, lifecycle: {preStop: {sleep: {seconds: 5}}}}], finds: nothing}
php-fpm with no declared port: {container: *nginx, sidecars: [{name: php, image: "php:8-fpm"}], finds: warning, says: php is stopped at once, fixable: true}
another reverse proxy: {container: {image: quay.io/oauth2-proxy/oauth2-proxy}, sidecars: [*app], finds: warning, says: app is stopped at once, fixable: true}
a container that works in the background: {container: *nginx, sidecars: [{name: sync, image: sync}], finds: nothing}
the only application behind nginx:
  {container: *nginx, sidecars: [{name: app, image: shop}], finds: warning, says: end as 502, fixable: true}
a container that may get no requests:
  {sidecars: [{name: agent, image: agent}], finds: info, says: Any request that depends on it}
nginx known only by its command:
  {container: {command: [/usr/sbin/nginx]}, sidecars: [*app], finds: warning, says: end as 502, fixable: true}
kept-alive connections reach nginx for its whole sleep:
  hook: 20
  container: *nginx
  sidecars: [{<<: *app, lifecycle: {preStop: {sleep: {seconds: 5}}}}]
  finds: warning
  says: app is stopped after 5 s, while web serves for 20 s
  fixable: true
a hook of unknown length:
  {hook: [/drain], container: *nginx, sidecars: [*app], finds: warning, says: the preStop hook of web still runs}
and a sleep that may be enough:
  {hook: [/drain], container: *nginx, sidecars: [{<<: *app, lifecycle: {preStop: {sleep: {seconds: 9}}}}], finds: unknown, says: whether app outlasts}
a hook of unknown length in a mesh:
  {hook: {httpGet: {port: 8080}}, podAnnotations: *istio, finds: warning, says: the preStop hook of web may still run}
Istio's annotation in a Namespace with no label:
  {hook: 10, podAnnotations: *istio, others: &plain [{kind: Namespace, name: default}], finds: nothing}
Istio's label there:
  hook: 10
  spec: {template: {metadata: {labels: *istio}}}
  others: *plain
  finds: warning
  says: Istio's proxy stops passing requests after 5 s
Consul: {hook: 10, podAnnotations: &consul {consul.hashicorp.com/connect-inject: "true"}, finds: nothing}
Consul beside a long sleep: {hook: 40, grace: 70, podAnnotations: *consul, finds: warning, says: after 30 s by default}
Consul with its lifecycle turned off:
  podAnnotations: {<<: *consul, consul.hashicorp.com/enable-sidecar-proxy-lifecycle: "false"}
  finds: warning
  says: Consul's proxy stops passing requests at once
  advises: "enable-sidecar-proxy-lifecycle: true"
an exporter: {container: *nginx, sidecars: [{name: stats, image: nginx-prometheus-exporter}], finds: nothing}
