"""Ask for every right that a drill will use, so that none is found missing half way."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from lastcall.kube.client import Kube
from lastcall.kube.resources import ENDPOINT_SLICES, EVENTS, JOBS, PODS, SERVICES, Resource
from lastcall.model.errors import EnvironmentFailedError


class Right(NamedTuple):
    verb: str
    resource: Resource
    subresource: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource.plural}/{self.subresource}".rstrip("/")


def to_watch(resource: Resource, name: str = "") -> list[Right]:
    return [Right(verb, resource, name=name) for verb in ("list", "watch")]


TO_SEE_ENDPOINTS = to_watch(ENDPOINT_SLICES)
TO_OBSERVE = [*to_watch(PODS), *to_watch(EVENTS), *TO_SEE_ENDPOINTS, Right("list", SERVICES)]
# A WebSocket is a GET, and from Kubernetes 1.35 it needs `create` as well.
TO_RUN_RUNNERS = [
    Right("create", JOBS),
    Right("delete", JOBS),
    Right("get", PODS, "attach"),
    Right("create", PODS, "attach"),
]
TO_EVICT = Right("create", PODS, "eviction")


async def require(kube: Kube, namespace: str, rights: Iterable[Right]) -> None:
    refuse(await missing(kube, namespace, rights), namespace)


async def missing(kube: Kube, namespace: str, rights: Iterable[Right]) -> list[Right]:
    rights = list(rights)
    granted = await asyncio.gather(
        *(kube.may(right.verb, right.resource, namespace, right.name, right.subresource) for right in rights)
    )
    return [right for right, allowed in zip(rights, granted, strict=True) if not allowed]


def refuse(lacking: list[Right], namespace: str) -> None:
    if lacking:
        names = ", ".join(map(str, lacking))
        raise EnvironmentFailedError(f"missing RBAC rights in namespace {namespace}: {names}")
