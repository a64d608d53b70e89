"""Reads what a copy must be kept apart from, as far as the user may."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Self

from lastcall.kube.client import ApiError, Kube
from lastcall.kube.listing import pages_if_served
from lastcall.kube.resources import CONFIG_MAPS, ENDPOINT_SLICES, REPLICA_SETS, SERVICES, WORKLOADS, Resource
from lastcall.load.runner.name_server import Names
from lastcall.model.base import KubeObject
from lastcall.model.wire import NamesServed
from lastcall.stages.cluster.copy.leaks import Sources
from lastcall.stages.cluster.copy.objects import LiveSelector, live_selectors
from lastcall.stages.cluster.copy.policies import POLICY_KINDS, Policy, read_policies
from lastcall.stages.cluster.copy.sealing import address_peer

SECRETS = Resource("v1", "Secret", "secrets")
SELECTING_PODS = (
    SERVICES,
    Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    Resource("v1", "ReplicationController", "replicationcontrollers"),
    REPLICA_SETS,
    *WORKLOADS.values(),
)


@dataclass(frozen=True)
class Surroundings:
    services: list[KubeObject]
    selectors: list[LiveSelector]
    policies: list[Policy]
    unread_kinds: list[str]
    """Of policy."""

    @classmethod
    async def read(cls, kube: Kube, namespace: str) -> Self:
        groups = (await kube.call("GET", "/apis"))["groups"]
        served = {version["groupVersion"] for group in groups for version in group["versions"]}
        kinds = [kind for kind in POLICY_KINDS if kind.api_version in served]
        selecting, policies = await asyncio.gather(
            asyncio.gather(*(listed(kube, kind, namespace) for kind in SELECTING_PODS)),
            asyncio.gather(*(if_allowed(listed(kube, kind, namespace)) for kind in kinds)),
        )
        return cls(
            services=selecting[0],
            selectors=live_selectors(obj for objects in selecting for obj in objects),
            policies=read_policies(obj for objects in policies for obj in objects or []),
            unread_kinds=[
                f"{kind.plural}.{kind.group}"
                for kind, found in zip(kinds, policies, strict=True)
                if found is None
            ],
        )


async def listed(kube: Kube, resource: Resource, namespace: str, **query: str) -> list[KubeObject]:
    return [
        item async for page in pages_if_served(kube, resource, namespace, **query) for item in page["items"]
    ]


async def if_allowed[Found](call: Awaitable[Found]) -> Found | None:
    """None where RBAC forbids the call."""
    try:
        return await call
    except ApiError as error:
        if error.status != 403:
            raise
        return None


async def _get(kube: Kube, resource: Resource, namespace: str, name: str) -> KubeObject:
    """Empty if there is none."""
    try:
        return await kube.get(resource, namespace, name)
    except ApiError as error:
        if error.status != 404:
            raise
        return {}


async def read_sources(kube: Kube, namespace: str, wanted: set[tuple[str, str]]) -> tuple[Sources, list[str]]:
    """The ConfigMaps and Secrets that may be read, and the titles of the others."""

    async def read(kind: str, name: str) -> dict[str, str] | None:
        resource = SECRETS if kind == "Secret" else CONFIG_MAPS
        # Asked first, since a refused read of a Secret sets off alarms.
        if not await kube.may("get", resource, namespace, name, ""):
            return None
        data: dict[str, str] = (await _get(kube, resource, namespace, name)).get("data") or {}
        if kind == "Secret":
            return {key: b64decode(value).decode(errors="replace") for key, value in data.items()}
        return data

    keys = sorted(wanted)
    found = dict(zip(keys, await asyncio.gather(*(read(*key) for key in keys)), strict=True))
    unread = [" ".join(key) for key, data in found.items() if data is None]
    return {key: data for key, data in found.items() if data is not None}, unread


async def connected_peers(kube: Kube, namespace: str, served: NamesServed) -> list[KubeObject]:
    """The connected names as a NetworkPolicy's peers. It sees a Service's pods, and not its address."""

    async def behind(name: str, *, follow: bool = True) -> list[KubeObject]:
        service, _, other = name.partition(".")
        if "." in other or ":" in name:
            return []
        home = other or namespace
        in_home = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": home}}}
        found = await if_allowed(_get(kube, SERVICES, home, service))
        if not found:
            return [in_home] if found is None else []
        if alias := found["spec"].get("externalName"):
            return (
                await behind(Names((), served.searches).short(alias.strip(".")), follow=False)
                if follow
                else []
            )
        if selector := found["spec"].get("selector"):
            return [in_home | {"podSelector": {"matchLabels": selector}}]
        own = f"kubernetes.io/service-name={service}"
        slices = await if_allowed(listed(kube, ENDPOINT_SLICES, home, labelSelector=own)) or []
        endpoints = (e for each in slices if each["addressType"] != "FQDN" for e in each["endpoints"] or [])
        return [address_peer(endpoint["addresses"][0]) for endpoint in endpoints]

    found = await asyncio.gather(*map(behind, served.addresses))
    addresses = (address for each in served.addresses.values() for address in each)
    return [*(peer for peers in found for peer in peers), *map(address_peer, addresses)]
