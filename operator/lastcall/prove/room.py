"""How many copies run at once: as many as the quotas and the nodes have room for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from lastcall.kube.client import Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import PODS
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import RUN_LABEL
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.following.pods import unschedulable
from lastcall.stages.cluster.runners.quota import PodDemand, free_in, require_room

# Besides its pods, a copy takes these of a quota. A restart makes a second ReplicaSet.
_OBJECTS = {
    "services": 1,
    "count/services": 1,
    "count/jobs.batch": 1,
    "count/deployments.apps": 1,
    "count/replicasets.apps": 2,
    "count/networkpolicies.networking.k8s.io": 1,
}


@dataclass
class Place:
    demands: list[PodDemand]
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    """Ends the copy's drill."""
    company: int = 1
    """The most copies that ran at once while it did."""
    crowded_out: bool = False
    """It was stopped to let the others finish, and must be run again."""


class Room:
    def __init__(self, quotas: list[KubeObject], most: int) -> None:
        """`quotas` are as they were before any copy was made."""
        self._quotas, self._most = quotas, most
        self._places: dict[str, Place] = {}
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def place(self, run_id: str, demands: list[PodDemand]) -> AsyncIterator[Place]:
        """Wait for room for one more copy. One is always let in: its own check says what it lacks."""
        async with self._freed:
            await self._freed.wait_for(lambda: not self._places or self._fits(demands))
            place = self._places[run_id] = Place(demands)
            for each in self._places.values():
                each.company = max(each.company, len(self._places))
        try:
            yield place
        finally:
            async with self._freed:
                del self._places[run_id]
                self._freed.notify_all()

    async def follow_nodes(self, kube: Kube, namespace: str) -> None:
        """Run fewer copies when one gets no node. Copies that each hold part of the room would never end."""
        await Informer(kube, PODS, namespace, lambda _, pod: self.see(pod), labelSelector=RUN_LABEL).run()

    def see(self, pod: KubeObject | None) -> None:
        place = self._places.get(dig(pod, "metadata", "labels", RUN_LABEL))
        staying = sum(not each.crowded_out for each in self._places.values())
        if pod and place and not place.crowded_out and staying > 1 and unschedulable(pod):
            self._most, place.crowded_out = staying - 1, True
            place.stop.set()

    def thin_out(self, place: Place) -> None:
        """The nodes were too busy for this copy's drill, so run half as many as ran beside it."""
        self._most = min(self._most, max(1, place.company // 2))

    def _fits(self, demands: list[PodDemand]) -> bool:
        copies = len(self._places) + 1
        free = [free_in(quota) for quota in self._quotas]
        if copies > self._most or any(
            each[name] < copies * used for each in free for name, used in _OBJECTS.items() if name in each
        ):
            return False
        try:
            require_room(
                self._quotas, [*demands, *(d for each in self._places.values() for d in each.demands)]
            )
        except EnvironmentFailedError:
            return False
        return True
