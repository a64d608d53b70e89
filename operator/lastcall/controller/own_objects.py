"""Our own objects, as kopf delivers them.

kopf tells neither when its first list is complete nor what was deleted while its watch was down, and does not
notice a watch that has died. A list of our own, now and then, settles all three.
"""

import asyncio
from collections.abc import Callable, Iterable

from lastcall.kube.cache import key_of
from lastcall.kube.client import Kube
from lastcall.kube.resources import Resource
from lastcall.model.base import KubeObject
from lastcall.objects.inventory.index import Key
from lastcall.records.status import replace_status

PAGE_SIZE = "100"


def _version(obj: KubeObject) -> int:
    return int(obj["metadata"]["resourceVersion"])


class OwnObjects:
    def __init__(
        self,
        kube: Kube,
        resource: Resource,
        namespace: str | None,
        on_change: Callable[[Key, KubeObject | None], None],
    ) -> None:
        self.resource = resource
        self.stalled = False
        """True if kopf's watch has missed a change that an earlier list showed."""
        self._kube, self._namespace, self._on_change = kube, namespace, on_change
        self._objects: dict[str, dict[str, KubeObject]] = {}
        self._listing = asyncio.Lock()
        self._delivered = self._listed = 0

    def get(self, key: Key) -> KubeObject | None:
        return self._objects.get(key.namespace, {}).get(key.name)

    def within(self, namespace: str) -> list[KubeObject]:
        return list(self._objects.get(namespace, {}).values())

    def keys(self) -> set[Key]:
        return {key_of(obj) for group in self._objects.values() for obj in group.values()}

    async def deliver(self, change: str | None, obj: KubeObject) -> None:
        self._delivered = max(self._delivered, _version(obj))
        async with self._listing:
            if change == "DELETED":
                self._forget([key_of(obj)], _version(obj))
            else:
                self.put(obj)

    async def relist(self) -> None:
        self.stalled = self._delivered < self._listed
        async with self._listing:
            present: dict[Key, int] = {}
            async for page in self._kube.pages(self.resource, self._namespace, limit=PAGE_SIZE):
                for obj in page["items"]:
                    present[key_of(obj)] = _version(obj)
                    self.put(obj)
            self._forget(self.keys() - present.keys(), int(page["metadata"]["resourceVersion"]))
            self._listed = max(present.values(), default=0)

    def put(self, obj: KubeObject) -> None:
        """Keep an object unless a newer state is known. Replies to our writes come here too."""
        key = key_of(obj)
        before = self.get(key)
        if before and _version(before) >= _version(obj):
            return
        kept = obj | {"metadata": _without(obj["metadata"], "managedFields", "annotations")}
        if "status" in obj:
            kept["status"] = _without(obj["status"], "result")
        self._objects.setdefault(key.namespace, {})[key.name] = kept
        self._on_change(key, kept)

    async def create(self, namespace: str, body: KubeObject) -> KubeObject:
        created = await self._kube.create(self.resource, namespace, body)
        self.put(created)
        return created

    async def replace_status(self, obj: KubeObject, status: KubeObject, *, guard: str = "uid") -> None:
        written = await replace_status(self._kube, self.resource, obj, status, guard)
        if self.get(key_of(obj)):
            self.put(written)

    async def delete(self, obj: KubeObject) -> None:
        key = key_of(obj)
        await self._kube.delete(self.resource, key.namespace, key.name)
        self._forget([key], _version(obj))

    def _forget(self, keys: Iterable[Key], as_of: int) -> None:
        for key in keys:
            if (before := self.get(key)) and _version(before) <= as_of:
                del self._objects[key.namespace][key.name]
                if not self._objects[key.namespace]:
                    del self._objects[key.namespace]
                self._on_change(key, None)


def _without(fields: KubeObject, *names: str) -> KubeObject:
    return {name: value for name, value in fields.items() if name not in names}
