"""Leader election on a Lease, by client-go's rules.

The client library's election trusts the wall clock, dies of a refused connection and never resigns.
"""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import LEASES
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError

log = logging.getLogger(__name__)


class Lease:
    def __init__(self, kube: Kube, namespace: str, name: str, identity: str, seconds: int = 30) -> None:
        self.held = False
        self._kube, self._namespace, self._name = kube, namespace, name
        self._identity, self._seconds = identity, seconds
        self._seen: tuple[str, float] = ("", 0)
        self._renewed = 0.0

    async def acquire(self) -> None:
        while not await self._claim():  # noqa: ASYNC110 (the API server is what is polled)
            await asyncio.sleep(self._seconds / 15)
        self.held = True

    async def keep(self) -> None:
        """Renew, and raise well before another replica may take the Lease."""
        try:
            while True:
                async with asyncio.timeout(self._renewed + self._seconds * 2 / 3 - time.monotonic()):
                    await asyncio.sleep(self._seconds / 6)
                    await self.acquire()
        except TimeoutError:
            self.held = False
            raise EnvironmentFailedError(f"could not renew the Lease {self._name}") from None

    async def release(self) -> None:
        """Spare the next leader the wait."""
        if not self.held:
            return
        self.held = False
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(3):
                lease = await self._kube.get(LEASES, self._namespace, self._name)
                if lease["spec"].get("holderIdentity") == self._identity:
                    await self._replace(lease, {"holderIdentity": None})

    async def _claim(self) -> bool:
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds / 3):
                claimed = await self._write_claim()
        except (ApiError, TimeoutError) as error:
            if isinstance(error, ApiError) and error.status == 409:
                return False  # Another replica was quicker.
            log.warning("cannot claim the Lease %s: %s", self._name, str(error) or "it timed out")
            return False
        if claimed:
            self._renewed = began
        return claimed

    async def _write_claim(self) -> bool:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim: KubeObject = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": self._seconds,
            "renewTime": now,
        }
        try:
            lease = await self._kube.get(LEASES, self._namespace, self._name)
        except ApiError as error:
            if error.status != 404:
                raise
            body = {"metadata": {"name": self._name}, "spec": claim | {"acquireTime": now}}
            await self._kube.create(LEASES, self._namespace, body)
            return True
        if lease["spec"].get("holderIdentity") != self._identity:
            if not self._is_free(lease):
                return False
            claim |= {"acquireTime": now, "leaseTransitions": lease["spec"].get("leaseTransitions", 0) + 1}
        await self._replace(lease, claim)
        return True

    def _is_free(self, lease: KubeObject) -> bool:
        """By how long we have seen it unchanged: its own times come from another machine's clock."""
        version = lease["metadata"]["resourceVersion"]
        if version != self._seen[0]:
            self._seen = (version, time.monotonic())
        unchanged_for = time.monotonic() - self._seen[1]
        duration = lease["spec"].get("leaseDurationSeconds", self._seconds)
        return not lease["spec"].get("holderIdentity") or unchanged_for > duration

    async def _replace(self, lease: KubeObject, changes: KubeObject) -> None:
        path = LEASES.path(self._namespace, self._name)
        await self._kube.call("PUT", path, lease | {"spec": lease["spec"] | changes})
