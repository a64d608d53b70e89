"""List one kind of object and then watch it, through lost connections and restarts of the API server."""

import asyncio
import logging
import time
from collections.abc import Callable
from math import inf

from lastcall.kube.cache import key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.listing import pages_if_served
from lastcall.kube.resources import Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.inventory.index import Key

POLL_SECONDS = 10
"""How often to look for what cannot be watched, such as a kind whose CRD is not there yet."""
FAILURES_TO_BELIEVE = 4
"""An API server that is starting refuses calls that it will soon allow."""
SHORTEST_WATCH_SECONDS = 0.2

log = logging.getLogger(__name__)


class Informer:
    def __init__(
        self,
        kube: Kube,
        resource: Resource,
        namespace: str | None,
        on_change: Callable[[Key, KubeObject | None], None],
        on_state: Callable[[Informer], None] = lambda _: None,
        on_gap: Callable[[float], None] = lambda _: None,
        /,
        **query: str,
    ) -> None:
        """Follow the objects that the query selects.

        `on_change` gets each state of an object, and then None once it is gone.
        `on_state` is called when `served` or `problem` changes.
        `on_gap` gets the seconds for which nothing was watched, before the changes that come that late.
        """
        self.resource = resource
        self.served = False
        self.problem: str | None = None
        """Why the server refuses the kind. What was known of it is kept."""
        self.synced = asyncio.Event()
        """Set once the kind has been listed, or found absent or refused."""
        self.heard = time.monotonic()
        """When the server last answered."""
        self._kube, self._namespace, self._query = kube, namespace, query
        self._on_change, self._on_state, self._on_gap = on_change, on_state, on_gap
        self._uids: dict[Key, str | None] = {}
        self._version: str | None = None
        self._failures = 0
        self._unwatched_since: float | None = None

    async def run(self, longest_gap: float = inf) -> None:
        """Watch until cancelled. Raises if the server cannot be watched for longer than `longest_gap`."""
        while True:
            try:
                if self._version:
                    await self._watch(self._version)
                    continue
                await self.list()
                if not self._version:
                    await asyncio.sleep(POLL_SECONDS)
            except ApiError as error:
                if self._unwatched_since is None:
                    went_silent = isinstance(error.__cause__, TimeoutError)
                    self._unwatched_since = self.heard if went_silent else time.monotonic()
                delay = self._recover(error)
                if time.monotonic() + delay - self._unwatched_since > longest_gap:
                    message = f"the watch on {self.resource.plural} was lost: {error}"
                    raise EnvironmentFailedError(message) from error
                if delay and longest_gap == inf:
                    log.warning("cannot follow %s: %s", self.resource.plural, error)
                await asyncio.sleep(delay)

    async def list(self) -> None:
        """Read every object once. `run` does this itself unless the caller has."""
        gone, last_page = set(self._uids), None
        async for last_page in pages_if_served(self._kube, self.resource, self._namespace, **self._query):
            self._reconnected()
            gone.difference_update([self._put(item) for item in last_page.pop("items")])
        for key in gone:
            self._remove(key)
        self._version = last_page["metadata"].get("resourceVersion") if last_page else None
        self._answered()
        self._report(served=last_page is not None, problem=None)

    async def _watch(self, version: str) -> None:
        began = time.monotonic()
        try:
            changes = self._kube.watch(
                self.resource, self._namespace, version, self._reconnected, **self._query
            )
            async for change, obj in changes:
                self._version, self.heard = obj["metadata"]["resourceVersion"], time.monotonic()
                if change != "BOOKMARK":
                    self._put(obj)
                if change == "DELETED":
                    self._remove(key_of(obj))
        except ApiError as error:
            # Proxies cut connections that have been idle, which is no failure of the server.
            was_cut = error.status == 0 and not isinstance(error.__cause__, TimeoutError)
            if not was_cut or self.heard < began:
                raise
        self._answered()
        self._unwatched_since = time.monotonic()
        # A server that is shutting down ends each watch at once.
        await asyncio.sleep(max(0, began + SHORTEST_WATCH_SECONDS - time.monotonic()))

    def _put(self, obj: KubeObject) -> Key:
        key, uid = key_of(obj), obj["metadata"].get("uid")
        if self._uids.get(key, uid) != uid:
            self._remove(key)
        self._uids[key] = uid
        self._on_change(key, obj)
        return key

    def _remove(self, key: Key) -> None:
        del self._uids[key]
        self._on_change(key, None)

    def _reconnected(self) -> None:
        self.heard = time.monotonic()
        if (since := self._unwatched_since) is not None:
            self._unwatched_since = None
            self._on_gap(self.heard - since)

    def _answered(self) -> None:
        self.heard, self._failures = time.monotonic(), 0

    def _report(self, *, served: bool, problem: str | None) -> None:
        self.synced.set()
        if (served, problem) != (self.served, self.problem):
            self.served, self.problem = served, problem
            self._on_state(self)

    def _recover(self, error: ApiError) -> float:
        """Decide how to go on, and return how long to wait first.

        Without an answer the watch goes on where it was. After any refusal it starts from a new list.
        """
        was_watching = self._version is not None
        if error.status not in (0, 429):
            self._version = None
        if error.status in (404, 410):
            return 0
        self._failures += 1
        if error.status not in (0, 401, 429):
            self.heard = time.monotonic()
            if self._failures >= FAILURES_TO_BELIEVE:
                self._report(served=self.served, problem=str(error))
        # Where lists work and watches do not, this is the pace of polling.
        refused_watch = was_watching and error.status == 403
        return POLL_SECONDS if refused_watch else min(POLL_SECONDS, self._failures**2 / 4)
