"""The network and mesh policies that select a workload's pods, and what becomes of them in a copy. Pure."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from lastcall.kube.resources import Resource
from lastcall.model.base import KubeObject
from lastcall.model.options import RUN_LABEL
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.selectors import matches

NETWORK_POLICIES = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
# Calico keeps its policies in the second group, and serves the first where its API server runs.
_CALICO = ("projectcalico.org/v3", "crd.projectcalico.org/v1")
POLICY_KINDS = (
    NETWORK_POLICIES,
    Resource("cilium.io/v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies"),
    Resource("cilium.io/v2", "CiliumClusterwideNetworkPolicy", "ciliumclusterwidenetworkpolicies", False),
    *(Resource(version, "NetworkPolicy", "networkpolicies") for version in _CALICO),
    *(Resource(version, "GlobalNetworkPolicy", "globalnetworkpolicies", False) for version in _CALICO),
    Resource("security.istio.io/v1beta1", "AuthorizationPolicy", "authorizationpolicies"),
    Resource("security.istio.io/v1beta1", "PeerAuthentication", "peerauthentications"),
    Resource("security.istio.io/v1beta1", "RequestAuthentication", "requestauthentications"),
    Resource("networking.istio.io/v1beta1", "Sidecar", "sidecars"),
    Resource("networking.istio.io/v1alpha3", "EnvoyFilter", "envoyfilters"),
)
_CALICO_TERM = re.compile(
    r"""has\(\s*(?P<has>[\w./-]+)\s*\)|(?P<key>[\w./-]+)\s*(?:==|in\b)\s*(?P<values>\{[^}]*\}|'[^']*'|"[^"]*")"""
)

type Labels = Mapping[str, str]


class Policy(NamedTuple):
    title: str
    selects: Callable[[Labels], bool]
    keys: frozenset[str]
    """The labels that it selects by."""
    limits_egress: bool = False
    allows_egress: bool = False
    """To anything but a name server."""


def read_policies(objects: Iterable[KubeObject]) -> list[Policy]:
    others = (obj for obj in objects if RUN_LABEL not in (obj["metadata"].get("labels") or {}))
    return [policy for obj in others for policy in _read(obj)]


def lost_policies(policies: list[Policy], live: Labels, private: Labels) -> list[str]:
    """The titles of those that select the live pods and not the copy's."""
    return list(dict.fromkeys(p.title for p in policies if p.selects(live) and not p.selects(private)))


def _read(obj: KubeObject) -> Iterator[Policy]:
    title, spec, group = f"{obj['kind']} {obj['metadata']['name']}", obj.get("spec") or {}, obj["apiVersion"]
    if group in _CALICO:
        expression, rules = spec.get("selector") or "", spec.get("egress") or []
        keys = frozenset(term["has"] or term["key"] for term in _CALICO_TERM.finditer(expression))
        allows = any(
            rule.get("action") == "Allow" and not _only_dns(dig(rule, "destination", "ports"))
            for rule in rules
        )
        limits = bool(rules) or "Egress" in (spec.get("types") or [])
        yield Policy(f"Calico {title}", partial(_calico_may_select, expression), keys, limits, allows)
    elif group.startswith("cilium.io/"):
        for rule in filter(lambda each: "endpointSelector" in each, [spec, *(obj.get("specs") or [])]):
            rules = rule.get("egress") or []
            ports = [[p for to in each.get("toPorts") or [] for p in to.get("ports") or []] for each in rules]
            allows = any(each and not _only_dns(own) for each, own in zip(rules, ports, strict=True))
            yield _by_selector(title, _pod_labels_only(rule["endpointSelector"]), bool(rules), allows)
    elif "istio.io/" in group:
        labels = dig(spec, "selector", "matchLabels") or dig(spec, "workloadSelector", "labels")
        yield _by_selector(f"Istio {title}", {"matchLabels": labels or {}})
    else:
        limits = "Egress" in (spec.get("policyTypes") or [])
        allows = limits and any(not _only_dns(rule.get("ports")) for rule in spec.get("egress") or [])
        yield _by_selector(title, spec.get("podSelector") or {}, limits, allows)


def selector_keys(selector: KubeObject) -> list[str]:
    return [*(selector.get("matchLabels") or {}), *(e["key"] for e in selector.get("matchExpressions") or [])]


def _by_selector(title: str, selector: KubeObject, *egress: bool) -> Policy:
    return Policy(title, partial(matches, selector), frozenset(selector_keys(selector)), *egress)


def _only_dns(ports: list[KubeObject | int | str] | None) -> bool:
    def is_dns(port: KubeObject | int | str) -> bool:
        if isinstance(port, dict):
            return "endPort" not in port and is_dns(port.get("port", ""))
        return str(port) in ("53", "5353", "dns", "dns-tcp")

    return bool(ports) and all(map(is_dns, ports or []))


def _pod_labels_only(selector: KubeObject) -> KubeObject:
    """Cilium puts a source before a key, and gives a pod labels for its namespace and service account."""

    def own(key: str) -> str | None:
        key = re.sub(r"^(k8s|any)[:.](?!io/)", "", key)
        return None if key.startswith(("io.kubernetes.", "io.cilium.")) else key

    labels, expressions = selector.get("matchLabels") or {}, selector.get("matchExpressions") or []
    return {
        "matchLabels": {key: value for given, value in labels.items() if (key := own(given))},
        "matchExpressions": [each | {"key": key} for each in expressions if (key := own(each["key"]))],
    }


def _calico_may_select(expression: str, labels: Labels) -> bool:
    """False only where the labels rule it out. A negated term, or one about no pod label, may hold."""

    def holds(term: re.Match[str]) -> bool:
        key = term["has"] or term["key"]
        if key.startswith("projectcalico.org/") or key == "not":
            return True
        return key in labels and (not term["key"] or labels[key] in re.findall(r"[\w.-]+", term["values"]))

    if re.search(r"!\s*[(h]", expression) or ("||" in expression and re.search(r"(?<!has)\(", expression)):
        return True
    return any(all(map(holds, _CALICO_TERM.finditer(part))) for part in expression.split("||"))
