"""Follow one kind of object for as long as the process lives, writing nothing."""

import asyncio
import logging
import time
from collections.abc import Callable

from lastcall.kube.cache import key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.listing import pages_if_served
from lastcall.kube.resources import Resource
from lastcall.model.base import KubeObject
from lastcall.objects.inventory import Key

POLL_SECONDS = 10
"""How often to look for what cannot be watched, such as a kind whose CRD is not there yet."""
FAILURES_TO_BELIEVE = 4
"""An API server that is starting refuses calls that it will soon allow."""

log = logging.getLogger(__name__)


class Mirror:
    def __init__(
        self,
        kube: Kube,
        resource: Resource,
        namespace: str | None,
        on_change: Callable[[Key, KubeObject | None], None],
        on_state: Callable[["Mirror"], None],
        **query: str,
    ) -> None:
        """`on_state` is called when `served` or `problem` changes."""
        self.resource = resource
        self.served = False
        self.problem: str | None = None
        """Why the server refuses the kind. What was known of it is kept."""
        self.synced = asyncio.Event()
        """Set once the kind has been listed, or found absent or refused."""
        self.heard = time.monotonic()
        """When the server last answered."""
        self._kube, self._namespace, self._query = kube, namespace, query
        self._on_change, self._on_state = on_change, on_state
        self._known: set[Key] = set()
        self._version: str | None = None
        self._failures = 0

    async def run(self) -> None:
        while True:
            try:
                if self._version:
                    await self._watch(self._version)
                else:
                    await self._list()
            except ApiError as error:
                await self._recover(error)

    async def _list(self) -> None:
        present: set[Key] = set()
        last_page = None
        async for last_page in pages_if_served(self._kube, self.resource, self._namespace, **self._query):
            self.heard = time.monotonic()
            present.update(self._put(item) for item in last_page.pop("items"))
        for key in self._known - present:
            self._on_change(key, None)
        self._known = present
        self._version = last_page["metadata"].get("resourceVersion") if last_page else None
        self._answered()
        self._report(served=last_page is not None, problem=None)
        if not self._version:
            await asyncio.sleep(POLL_SECONDS)

    async def _watch(self, version: str) -> None:
        async for change, obj in self._kube.watch(self.resource, self._namespace, version, **self._query):
            self._version, self.heard = obj["metadata"]["resourceVersion"], time.monotonic()
            if change == "DELETED":
                self._known.discard(key_of(obj))
                self._on_change(key_of(obj), None)
            elif change != "BOOKMARK":
                self._put(obj)
        self._answered()
        # A server that is shutting down ends each watch at once.
        await asyncio.sleep(0.2)

    def _put(self, obj: KubeObject) -> Key:
        key = key_of(obj)
        self._known.add(key)
        self._on_change(key, obj)
        return key

    def _answered(self) -> None:
        self.heard, self._failures = time.monotonic(), 0

    def _report(self, *, served: bool, problem: str | None) -> None:
        self.synced.set()
        if (served, problem) != (self.served, self.problem):
            self.served, self.problem = served, problem
            self._on_state(self)

    async def _recover(self, error: ApiError) -> None:
        """Without an answer the watch goes on where it was. After any refusal it starts from a new list."""
        was_watching = self._version is not None
        if error.status not in (0, 429):
            self._version = None
        if error.status in (404, 410):
            return
        log.warning("cannot follow %s: %s", self.resource.plural, error)
        self._failures += 1
        if error.status not in (0, 401, 429):
            self.heard = time.monotonic()
            if self._failures >= FAILURES_TO_BELIEVE:
                self._report(served=self.served, problem=str(error))
        # Where lists work and watches do not, this is the pace of polling.
        refused_watch = was_watching and error.status == 403
        await asyncio.sleep(POLL_SECONDS if refused_watch else min(POLL_SECONDS, self._failures**2 / 4))
