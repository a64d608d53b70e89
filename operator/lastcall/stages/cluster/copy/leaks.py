"""Finds the ways in which a pod visibly gets around a copy's seal. Pure."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.copy.sealing import all_containers

TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
_USES_API = re.compile(r"""(?<![\w.-])kubectl[ "']|--leader-elect(?!=false|-)""")
_NETWORK_VOLUMES = {"persistentVolumeClaim", "csi", "nfs", "cephfs", "glusterfs", "azureFile", "quobyte"}
# A socket takes connections through a read-only mount too. Datadog's agent takes only telemetry.
_SOCKET_PATH = re.compile(r"(/var)?/run(/(?!datadog\b)|$)|.*\.sock$")
_ADDRESS = re.compile(
    r"(?<![\w.-])(\d{1,3}(?:\.\d{1,3}){3})(?![\w-]|\.\w)|\[([\da-f:]{3,39})\]|^([\da-f:]{3,39})$", re.I
)
# Lines that list who may come in, or that hold a version, name nothing that the pod connects to.
_NOT_A_PEER = re.compile(r"no_?proxy|(?<![a-z])(allow|deny|trust|white_?list|real_ip|version)", re.I)
_SAYS_PEER = re.compile(r"(//|@|(host|addr|address|server|url|uri|endpoint|ip|\s-h)s?\W{1,4})\[?$", re.I)
_CONTROL_PLANE = re.compile(r"CA_ADDR|PROXY_CONFIG|LINKERD2_PROXY_\w+_SVC_ADDR")
_INJECTED_PROXIES = {"consul-dataplane": "Consul", "kuma-sidecar": "Kuma"}


class Setting(NamedTuple):
    place: str
    """Such as "the variable DB_HOST"."""
    key: str
    text: str
    secret: bool = False
    runs: bool = False
    """It is a command or a script."""


class Address(NamedTuple):
    value: str
    setting: Setting

    @property
    def option(self) -> str:
        return f"--connect {'ADDRESS' if self.setting.secret else self.value}"


type Sources = dict[tuple[str, str], dict[str, str]]
"""The data of ConfigMaps and Secrets, by kind and name."""


def sources_of(spec: KubeObject) -> set[tuple[str, str]]:
    return {(kind, name) for kind, name, _ in _references(spec)}


def imported_variables(spec: KubeObject, sources: Sources) -> set[str]:
    return {
        each.get("prefix", "") + key
        for container in all_containers(spec)
        for each in container.get("envFrom") or []
        for kind, field in (("ConfigMap", "configMapRef"), ("Secret", "secretRef"))
        for key in sources.get((kind, dig(each, field, "name")), {})
    }


def settings_of(spec: KubeObject, sources: Sources) -> list[Setting]:
    """Every text that the pod's containers are given."""
    found = []
    for container in all_containers(spec):
        name = container["name"]
        words = " ".join([*(container.get("command") or []), *(container.get("args") or [])])
        found.append(Setting(f"the command of container {name}", "", words, runs=True))
        hooks = json.dumps(container.get("lifecycle") or {})
        found.append(Setting(f"a hook of container {name}", "", hooks, runs=True))
        found += [
            Setting(f"the variable {each['name']}", each["name"], each.get("value") or "")
            for each in container.get("env") or []
        ]
    for kind, name, used in _references(spec):
        found += [
            Setting(f"{key} in the {kind} {name}", key, text, kind == "Secret", key.endswith(".sh"))
            for key, text in sources.get((kind, name), {}).items()
            if used(key)
        ]
    return list(dict.fromkeys(found))


def _references(spec: KubeObject) -> Iterator[tuple[str, str, Callable[[str], bool]]]:
    """Each ConfigMap and Secret that the pod reads, with a test for the keys that it gets."""
    for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
        for container in all_containers(spec):
            variables = container.get("env") or []
            own = {each["name"] for each in variables}
            for each in container.get("envFrom") or []:
                if name := dig(each, f"{field}Ref", "name"):
                    prefix = each.get("prefix", "")
                    hidden = {key.removeprefix(prefix) for key in own if key.startswith(prefix)}
                    yield kind, name, partial(_is_not_in, hidden)
            for each in variables:
                if reference := dig(each, "valueFrom", f"{field}KeyRef"):
                    yield kind, reference["name"], {reference["key"]}.__contains__
        for volume, _ in _mounted(spec):
            for source in (volume, *(dig(volume, "projected", "sources") or [])):
                if reference := source.get(field):
                    keys = {item["key"] for item in reference.get("items") or []}
                    name = reference.get("secretName") or reference.get("name", "")
                    yield kind, name, keys.__contains__ if keys else bool


def _is_not_in(keys: set[str], key: str) -> bool:
    return key not in keys


def _mounted(spec: KubeObject) -> Iterator[tuple[KubeObject, bool]]:
    """Each volume that a container mounts, and whether one mounts it for writing."""
    mounts = [mount for container in all_containers(spec) for mount in container.get("volumeMounts") or []]
    for volume in spec.get("volumes") or []:
        if own := [mount for mount in mounts if mount["name"] == volume["name"]]:
            yield volume, not all(mount.get("readOnly") for mount in own)


def addresses_in(settings: list[Setting], allowed: Collection[str]) -> list[Address]:
    """The addresses to which the pod could connect with no name server."""
    return [
        Address(str(address), setting)
        for setting in settings
        for line in setting.text.splitlines()
        for address in _peers(line, "" if "\n" in setting.text.strip() else setting.key)
        if str(address) not in allowed
    ]


def _peers(line: str, key: str) -> Iterator[IPv4Address | IPv6Address]:
    for found in _ADDRESS.finditer(line):
        try:
            address = ip_address(found[found.lastindex or 0])
        except ValueError:
            continue
        before, after = line[max(0, found.start() - 80) : found.start()], line[found.end() : found.end() + 5]
        before = f"{key}={before}" if key else before
        in_url = before.endswith(("//", "@")) or bool(re.match(r":\d", after))
        is_range = not in_url and re.match(r"/\d", after)
        commented = line.lstrip().startswith(("#", "//", ";"))
        if address.is_loopback or address.is_unspecified or address.is_reserved or is_range or commented:
            continue
        if in_url or (
            not _NOT_A_PEER.search(before) and (not address.is_global or _SAYS_PEER.search(before))
        ):
            yield address


def way_around(
    template: KubeObject, live: KubeObject, settings: list[Setting], connected: Collection[str]
) -> str | None:
    """What gets around the seal even where a NetworkPolicy holds. `live` is a pod as it was admitted."""
    spec = template["spec"]
    for alias in spec.get("hostAliases") or []:
        names = alias.get("hostnames") or []
        if names and not ip_address(alias["ip"]).is_loopback and not {alias["ip"], *names} & set(connected):
            return f"its hostAliases give {names[0]} an address, with no name server"
    if mesh := _mesh_that_answers(live):
        return f"{mesh} answers its DNS questions"
    for volume, writable in _mounted(spec):
        kinds = _NETWORK_VOLUMES & volume.keys()
        if writable and any(not volume[kind].get("readOnly") for kind in kinds):
            return f"it can write to the volume {volume['name']}, which the live pods use"
        if _SOCKET_PATH.match(path := dig(volume, "hostPath", "path") or ""):
            return f"it can reach what listens in {path} on the node"
        tokens = [each.get("serviceAccountToken") for each in dig(volume, "projected", "sources") or []]
        if any(token is not None and not token.get("audience") for token in tokens):
            return f"it needs the API token in its volume {volume['name']}"
    if spec.get("automountServiceAccountToken") is not False:
        if dig(template, "metadata", "annotations", "vault.hashicorp.com/agent-inject") == "true":
            return "Vault's agent logs in with its API token"
        for setting in settings:
            if TOKEN_FOLDER in setting.text or (setting.runs and _USES_API.search(setting.text)):
                return f"{setting.place} needs its API token"
    return None


def _mesh_that_answers(live: KubeObject) -> str | None:
    notes = live["metadata"].get("annotations") or {}
    ambient = notes.get("ambient.istio.io/redirection") == "enabled"
    if ambient and notes.get("ambient.istio.io/dns-capture") != "false":
        return "Istio's ztunnel"
    texts = [notes.get("proxy.istio.io/config", "")]
    for container in all_containers(live["spec"]):
        if mesh := _INJECTED_PROXIES.get(container["name"]):
            return f"{mesh}'s proxy"
        texts += [f"{each['name']}: {each.get('value')}" for each in container.get("env") or []]
    captures = any(re.search(r"ISTIO_META_DNS_CAPTURE\W+true", text) for text in texts)
    return "Istio's proxy" if captures else None


def control_plane(live: KubeObject) -> list[str]:
    """The Services without which a mesh's proxy does not start."""
    return sorted(
        {
            name
            for container in all_containers(live["spec"])
            if container["name"] in ("istio-proxy", "linkerd-proxy")
            for each in container.get("env") or []
            if _CONTROL_PLANE.fullmatch(each["name"])
            for name in re.findall(r"([a-z\d-]+\.[a-z\d-]+)\.svc\b", each.get("value") or "")
        }
    )
