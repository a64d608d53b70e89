"""What seals a copy: its pod's names, variables and token, and a NetworkPolicy. Pure."""

from collections.abc import Collection
from ipaddress import ip_address

from pydantic import ValidationError

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.options import RUN_LABEL
from lastcall.model.seal import ALL, SealOptions
from lastcall.model.wire import NamesServed
from lastcall.objects.drill_annotations import OPT_IN
from lastcall.objects.fields.paths import dig

NODE_NAME = "node.invalid"
"""Stands for the node's address in a copy's variables, so that a call to an agent there is refused."""
# OpenShift's name server listens on 5353, and a policy sees the pod's port.
_DNS_PORTS = [{"port": port, "protocol": protocol} for port in (53, 5353) for protocol in ("UDP", "TCP")]
# Lets the runner listen on port 53. It is one of the sysctls that the `restricted` level allows.
LOW_PORTS = {"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}


def with_annotations(given: SealOptions, workload: KubeObject) -> SealOptions:
    """The options together with what the workload's annotations say. Where they differ, the options win."""
    annotations = workload["metadata"].get("annotations") or {}
    connect, env, skip_init = (
        annotations.get(f"{OPT_IN}-{name}", "").strip() for name in ("connect", "env", "skip-init")
    )
    pairs = [line.strip().partition("=") for line in env.splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise InputError(f"the annotation {OPT_IN}-env takes one NAME=VALUE on each line")
    if skip_init not in ("", "true", "false"):
        raise InputError(f"the annotation {OPT_IN}-skip-init must be true or false")
    names = [name for name in connect.replace(",", " ").split() if name != ALL or not given.connect]
    try:
        return SealOptions(
            connect=[*names, *given.connect],
            env={name: value for name, _, value in pairs} | given.env,
            skip_init=given.skip_init or skip_init == "true",
        )
    except ValidationError as error:
        raise InputError(f"the annotation {OPT_IN}-{describe_invalid(error)}") from None


def all_containers(spec: KubeObject) -> list[KubeObject]:
    return [*(spec.get("initContainers") or []), *spec["containers"]]


def apply_options(spec: KubeObject, options: SealOptions) -> None:
    if options.skip_init:
        inits = spec.get("initContainers") or []
        spec["initContainers"] = [each for each in inits if each.get("restartPolicy") == "Always"]
    # The kubelet would expand `$(NAME)`.
    given = {name: value.replace("$", "$$") for name, value in options.env.items()}
    for container in all_containers(spec) if given else ():
        others = [each for each in container.get("env") or [] if each["name"] not in given]
        container["env"] = [*_variables(given), *others]


def seal_pod(spec: KubeObject, services: list[KubeObject], imported: Collection[str]) -> None:
    """Take away each address and credential that Kubernetes gives a pod. `imported` is what envFrom sets."""
    # Service links hold addresses. With names in their place, their use is seen, and can be allowed.
    links = _service_links(services) if spec.get("enableServiceLinks", True) else {}
    spec |= {"enableServiceLinks": False, "automountServiceAccountToken": False}
    for container in all_containers(spec):
        own = [
            {"name": each["name"], "value": NODE_NAME}
            if dig(each, "valueFrom", "fieldRef", "fieldPath") in ("status.hostIP", "status.hostIPs")
            else each
            for each in container.get("env") or []
        ]
        taken = {*imported, *(each["name"] for each in own)}
        container["env"] = [*_variables({k: v for k, v in links.items() if k not in taken}), *own]


def _service_links(services: list[KubeObject]) -> dict[str, str]:
    links = {}
    for service in services:
        name, spec = service["metadata"]["name"], service["spec"]
        if spec.get("clusterIP", "None") != "None" and RUN_LABEL not in service["metadata"].get("labels", {}):
            links[f"{name}_SERVICE_HOST"] = name
            links[f"{name}_SERVICE_PORT"] = str(spec["ports"][0]["port"])
            for port in spec["ports"]:
                if "name" in port:
                    links[f"{name}_SERVICE_PORT_{port['name']}"] = str(port["port"])
    return {name.upper().replace("-", "_"): value for name, value in links.items()}


def _variables(values: dict[str, str]) -> list[KubeObject]:
    return [{"name": name, "value": value} for name, value in values.items()]


def use_name_server(spec: KubeObject, served: NamesServed) -> None:
    """Resolve names through the runner, with the search list that the pod would have had."""
    own, in_cluster = spec.get("dnsConfig") or {}, spec.get("dnsPolicy") not in ("None", "Default")
    options = {"ndots": {"name": "ndots", "value": "5"}} if in_cluster else {}
    options |= {each["name"]: each for each in own.get("options") or []}
    searches = [*(served.searches if in_cluster else ()), *(own.get("searches") or ())]
    spec["dnsPolicy"] = "None"
    spec["dnsConfig"] = {
        "nameservers": [served.address],
        "searches": list(dict.fromkeys(searches)),
        "options": list(options.values()),
    }
    # These stay true to the NetworkPolicy, and still work while the copy ends after its runner.
    spec.setdefault("hostAliases", []).extend(
        {"ip": address, "hostnames": _spellings(name, served.searches)}
        for name, addresses in served.addresses.items()
        for address in addresses
        if address != name and "_" not in name
    )


def _spellings(name: str, searches: list[str]) -> list[str]:
    """`redis` is also `redis.NAMESPACE`, `redis.NAMESPACE.svc` and that with the cluster's domain."""
    domain = "".join(searches[name.count(".") : 2][:1])
    labels = domain.split(".")
    ends = [".".join(labels[:count]) for count in range(1, 3 - name.count("."))]
    return list(dict.fromkeys([name, *(f"{name}.{end}" for end in (*ends, domain) if end)]))


def network_policy(run_id: str, peers: list[KubeObject], name_server: str | None) -> KubeObject:
    """The spec of a policy that keeps a run's pods among themselves, but for these peers and that server."""
    own = {"podSelector": {"matchLabels": {RUN_LABEL: run_id}}}
    egress: list[KubeObject] = [{"to": [own, *peers]}]
    if name_server:
        egress.append({"to": [{"namespaceSelector": {}}, address_peer(name_server)], "ports": _DNS_PORTS})
    return own | {"policyTypes": ["Ingress", "Egress"], "ingress": [{"from": [own]}], "egress": egress}


def address_peer(address: str) -> KubeObject:
    return {"ipBlock": {"cidr": f"{address}/{ip_address(address).max_prefixlen}"}}
