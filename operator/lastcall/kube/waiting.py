"""Wait until objects reach a state. Every wait is a watch, so it needs the rights to list and to watch."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import monotonic

from lastcall.kube.client import Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.inventory.references import Key

LONGEST_OUTAGE_SECONDS = 30
"""A wait outlasts a restart of the API server."""


class Followed:
    """The objects that a query selects, as they are now."""

    def __init__(self, kube: Kube, resource: Resource, namespace: str | None, **query: str) -> None:
        self._informer = Informer(kube, resource, namespace, self._see, **query)
        self._objects: dict[Key, KubeObject] = {}
        self._news = asyncio.Event()

    @property
    def objects(self) -> list[KubeObject]:
        return list(self._objects.values())

    async def change(self, timeout: float) -> None:
        """Return once the objects have changed since the last call, or at the timeout."""
        news = asyncio.create_task(self._news.wait())
        try:
            await asyncio.wait([news, self._watch], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            news.cancel()
        self._news.clear()
        if self._watch.done():
            self._watch.result()

    async def until(self, reached: Callable[[list[KubeObject]], object], timeout: float) -> bool:
        """Wait until `reached` is true of the objects. Returns False if the timeout came first."""
        deadline = monotonic() + timeout
        while not reached(self.objects):
            if monotonic() >= deadline:
                return False
            await self.change(deadline - monotonic())
        return True

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        await self._informer.list()
        self._watch = asyncio.create_task(self._informer.run(LONGEST_OUTAGE_SECONDS))
        try:
            yield
        finally:
            self._watch.cancel()
            await asyncio.gather(self._watch, return_exceptions=True)

    def _see(self, key: Key, found: KubeObject | None) -> None:
        if found:
            self._objects[key] = found
        else:
            del self._objects[key]
        self._news.set()


@asynccontextmanager
async def follow(
    kube: Kube, resource: Resource, namespace: str | None, **query: str
) -> AsyncIterator[Followed]:
    """List the objects that the query selects, and keep them up to date."""
    followed = Followed(kube, resource, namespace, **query)
    async with followed.watching():
        yield followed


async def wait_for(
    kube: Kube,
    resource: Resource,
    namespace: str | None,
    name: str,
    reached: Callable[[KubeObject], object],
    timeout: float,
) -> KubeObject:
    """One object, once `reached` is true of it, or else as it is at the timeout. Raises if it is gone."""
    async with follow(kube, resource, namespace, fieldSelector=f"metadata.name={name}") as followed:
        await followed.until(lambda found: not found or reached(found[0]), timeout)
        if not followed.objects:
            raise EnvironmentFailedError(f"someone deleted {resource.kind.lower()}/{name}")
        return followed.objects[0]
