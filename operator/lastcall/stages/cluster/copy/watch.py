"""Gives up early on a copy that the seal keeps from starting or serving."""

import logging
from collections import defaultdict
from time import monotonic
from typing import NamedTuple

from lastcall.kube.waiting import Followed
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.copy.doubts import Asked
from lastcall.stages.cluster.copy.names import NameServerLink
from lastcall.stages.cluster.following import pods

PATIENCE_SECONDS = 4
"""What a copy may take beyond twice a live pod's start, once it was refused a name."""
UNKNOWN_START_SECONDS = 30
LONGEST_START_SECONDS = 120
"""A pod that took longer has more likely been unready since its start."""
LOOK_SECONDS = 0.25

log = logging.getLogger(__name__)


class Stuck(NamedTuple):
    how: str
    """Such as "does not get ready"."""
    init: bool = False


class CopyWatch:
    """Ends a drill whose copy crashes, stays unready or only gives errors after the seal refused it."""

    def __init__(self, link: NameServerLink, live: KubeObject, *, fenced: bool) -> None:
        """`fenced`: the copy is known to use an address that it cannot reach, which no question shows."""
        self.link = link
        self.stuck: Stuck | None = None
        self.crashed = False
        self._fenced, self._patience = fenced, 2 * start_seconds(live) + PATIENCE_SECONDS
        self._addressed: dict[str, tuple[str, float]] = {}
        """By address, the pod's name and when it was first seen there."""
        self._were_ready: set[str] = set()
        self._told = False

    async def run(self, own: Followed) -> None:
        while True:
            self._look([pod for pod in own.objects if not pods.is_deleted(pod)])
            if self.stuck:
                raise EnvironmentFailedError(f"the copy {self.stuck.how}")
            await own.change(LOOK_SECONDS)

    def asked(self, origin: float) -> Asked:
        """With times since `origin`."""
        found: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        for name, by_address in self.link.refused().items():
            for address, times in by_address.items():
                # An address that we cannot place, as behind a NAT, may be that of any pod.
                known = self._addressed.get(address)
                for pod, _ in [known] if known else self._addressed.values():
                    found[pod][name] = [time - origin for time in times]
        return found

    def _look(self, own: list[KubeObject]) -> None:
        now, refused, failing = monotonic(), self.link.refused(), self.link.failing_since
        if (refused or self._fenced) and failing and now - failing > self._patience:
            self.stuck = Stuck("answers only with errors")
        for pod in own:
            name, address = pod["metadata"]["name"], dig(pod, "status", "podIP")
            if address and self._addressed.get(address, ("",))[0] != name:
                self._addressed[address] = name, now
            if pods.is_ready(pod):
                self._were_ready.add(name)
            crash = _crash(pod)
            self.crashed |= bool(crash)
            refusals = [
                times[address][end] for times in refused.values() if address in times for end in (0, -1)
            ]
            if address and self._fenced:
                refusals.append(self._addressed[address][1])
            if refusals:
                self.stuck = crash or self._delay(pod, refusals, list(refused)) or self.stuck

    def _delay(self, pod: KubeObject, refusals: list[float], names: list[str]) -> Stuck | None:
        if pod["metadata"]["name"] in self._were_ready:
            return None
        waited = monotonic() - min(refusals)
        # A pod that no longer asks may just be slow, as on a busy node.
        patience = self._patience * (1 if monotonic() - max(refusals) < waited / 2 else 3)
        if waited > patience:
            if running := [each["name"] for each in _inits(pod) if dig(each, "state", "running")]:
                return Stuck(f"does not get past its init container {running[0]}", init=True)
            return Stuck("does not get ready")
        if names and PATIENCE_SECONDS < waited < patience - PATIENCE_SECONDS and not self._told:
            self._told, asked = True, ", ".join(names)
            log.warning("Waiting up to %d s for the copy, which asked in vain for %s.", patience, asked)
        return None


def _inits(pod: KubeObject) -> list[KubeObject]:
    """The statuses of its init containers, without native sidecars."""
    lasting = pods.statuses(pod)
    return [each for each in dig(pod, "status", "initContainerStatuses") or [] if each["name"] not in lasting]


def _crash(pod: KubeObject) -> Stuck | None:
    for status in _inits(pod):
        if (dig(status, "state", "terminated") or dig(status, "lastState", "terminated") or {}).get(
            "exitCode"
        ):
            return Stuck(f"cannot start, since its init container {status['name']} fails", init=True)
    for name, status in pods.statuses(pod).items():
        if dig(status, "state", "terminated") or status.get("restartCount"):
            return Stuck(f"cannot run, since its container {name} exits")
    return None


def start_seconds(live: KubeObject) -> float:
    """How long a live pod took from its start until it was ready, and half a probe's period for bad luck."""
    kinds = ("readinessProbe", "startupProbe")
    probes = [each[kind] for each in live["spec"]["containers"] for kind in kinds if kind in each]
    if pods.is_ready(live):
        ready = next(each for each in live["status"]["conditions"] if each["type"] == "Ready")
        took = pods.unix_time(ready.get("lastTransitionTime"), 0) - pods.unix_time(
            live["status"].get("startTime"), 0
        )
        if 0 <= took <= LONGEST_START_SECONDS:
            return took + max((float(probe.get("periodSeconds", 10)) for probe in probes), default=0) / 2
    return UNKNOWN_START_SECONDS + max(
        (float(probe.get("initialDelaySeconds", 0)) for probe in probes), default=0
    )
