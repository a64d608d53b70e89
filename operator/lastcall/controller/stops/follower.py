"""Follow every workload's pods, and hand on each one that has stopped. Pure."""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from lastcall.audit.evidence import digest
from lastcall.controller.stops.node_clocks import NodeClocks
from lastcall.drill.recording.record import LEAST_WATCH_DELAY
from lastcall.drill.recording.reducer import LONGEST_STALL
from lastcall.kube.resources import WORKLOADS
from lastcall.model.base import KubeObject
from lastcall.model.options import RUN_LABEL
from lastcall.model.stops import Trigger
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import Key, workloads_of
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.workload import desired_pods, revision

REVISION_LABELS = ("pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash")
GRACEFUL_DISRUPTIONS = ("EvictionByEvictionAPI", "PreemptionByScheduler")
SCALE_DOWN_SECONDS = 30
"""Pods that are deleted this soon after `replicas` was lowered are taken to go for that reason."""
MOST_GAPS = 50


@dataclass(slots=True)
class Stop:
    """One pod, from its deletion to its end. Times are ours, in seconds."""

    workload: Key
    first: KubeObject
    """As it was when deleted."""
    last: KubeObject
    deleted: float
    seen_running: bool
    ended: float = inf
    ready_counts: list[tuple[float, int]] = field(default_factory=list)
    """When the workload was left with no ready pod, and when it had one again."""
    hook_failures: list[tuple[float, KubeObject]] = field(default_factory=list)
    trigger: Trigger = "deletion"
    replicas: int = 0
    watched: bool = False
    """Whether the watches ran throughout."""
    node_clock_trusted: bool = False

    @property
    def revision(self) -> str:
        return _revision_of(self.first)


@dataclass(slots=True)
class _Followed:
    revision: str | None = None
    """None until the workload itself has been seen."""
    replicas: int = 0
    scaled_down: float = -inf
    running: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The UID and revision of each pod that is not deleted, by name."""
    ready: dict[str, None] = field(default_factory=dict)
    replaced: dict[str, None] = field(default_factory=dict)
    """The pods that were there when the template last changed, until they have been judged."""
    stopping: dict[str, Stop] = field(default_factory=dict)


class StopFollower:
    def __init__(self, on_end: Callable[[Stop], None]) -> None:
        """`on_end` should wait a moment before it calls `complete`, since a hook's Event can come late."""
        self._on_end = on_end
        self._workloads: dict[Key, _Followed] = {}
        self._owners: dict[Key, Key] = {}
        self._hook_failures: dict[str, dict[str, tuple[float, KubeObject]]] = {}
        """By the pod's UID, and then the Event's name."""
        self._event_pods: dict[Key, str] = {}
        self._gaps: deque[tuple[float, float]] = deque(maxlen=MOST_GAPS)
        self._clocks = NodeClocks()

    def see_workload(self, key: Key, workload: KubeObject | None, time: float) -> frozenset[str]:
        """If this change begins a rollout, returns the UIDs of the pods that it will replace."""
        followed = self._workloads.setdefault(key, _Followed())
        if workload is None or "deletionTimestamp" in workload["metadata"]:
            followed.revision, followed.replicas = None, 0
            self._forget_if_empty(key)
            return frozenset()
        before, replicas = followed.revision, desired_pods(workload)
        if replicas < followed.replicas:
            followed.scaled_down = time
        followed.replicas = replicas
        # The changes to a paused Deployment roll out when it is resumed.
        if before is None or not workload["spec"].get("paused"):
            followed.revision = digest(revision(workload))
        if before in (None, followed.revision):
            return frozenset()
        followed.replaced = dict.fromkeys((*followed.running, *followed.stopping))
        # Its controller is quick, and the watch on pods can be ahead of this one.
        just_deleted = (
            each for each in followed.stopping.values() if each.deleted > time - LEAST_WATCH_DELAY
        )
        running = (uid for uid, _ in followed.running.values())
        return frozenset((*running, *(each.first["metadata"]["uid"] for each in just_deleted)))

    def see_pod(self, key: Key, pod: KubeObject | None, time: float) -> None:
        if pod:
            self._clocks.see_pod(pod)
        owner = self._owners.get(key) or (pod and self._adopt(key, pod))
        if not owner:
            return
        followed, name = self._workloads[owner], key.name
        had_ready, was_running = bool(followed.ready), followed.running.pop(name, None) is not None
        followed.ready.pop(name, None)
        if pod and pods.is_deleted(pod):
            if stop := followed.stopping.get(name):
                stop.last = pod
            elif pods.is_live(pod):
                pod = pod | {"metadata": pod["metadata"] | {"managedFields": None}}
                followed.stopping[name] = Stop(owner, pod, pod, time, was_running)
        elif pod and pods.is_live(pod):
            followed.running[name] = (pod["metadata"]["uid"], sys.intern(_revision_of(pod)))
            if pods.is_ready(pod):
                followed.ready[name] = None
        if had_ready != bool(followed.ready):
            for stop in followed.stopping.values():
                stop.ready_counts.append((time, len(followed.ready)))
        if pod is None or not pods.is_live(pod):
            del self._owners[key]
            if stop := followed.stopping.pop(name, None):
                stop.ended = time
                self._on_end(stop)
            self._forget_if_empty(owner)

    def see_hook_failure(self, key: Key, event: KubeObject | None, time: float) -> None:
        if event is None:
            uid = self._event_pods.pop(key)
            del self._hook_failures[uid][key.name]
            if not self._hook_failures[uid]:
                del self._hook_failures[uid]
            return
        uid = self._event_pods[key] = event["involvedObject"].get("uid", "")
        metadata = {"resourceVersion": event["metadata"]["resourceVersion"]}
        kept = {
            "metadata": metadata,
            "involvedObject": event["involvedObject"],
            "reason": event.get("reason"),
        }
        known = self._hook_failures.setdefault(uid, {})
        if key.name not in known or known[key.name][1] != kept:
            known[key.name] = (time, kept)

    def see_gap(self, seconds: float, time: float) -> None:
        if seconds > LONGEST_STALL:
            # What happened in the gap is reported just after it.
            self._gaps.append((time - seconds, time + LONGEST_STALL))

    def complete(self, stop: Stop) -> bool:
        """Fill in what the other watches have told. False for a deleted workload, or a drill's own."""
        followed, metadata = self._workloads.get(stop.workload), stop.first["metadata"]
        if followed is None or followed.revision is None or RUN_LABEL in metadata.get("labels", ()):
            return False
        stop.replicas, stop.trigger = followed.replicas, _trigger(stop, followed)
        followed.replaced.pop(metadata["name"], None)
        in_gap = any(start <= stop.ended and stop.deleted <= end for start, end in self._gaps)
        stop.watched = stop.seen_running and not in_gap
        stop.node_clock_trusted = self._clocks.trusted(
            stop.first["spec"].get("nodeName"), pods.deletion_time(stop.first)
        )
        self.add_hook_failures(stop)
        return True

    def add_hook_failures(self, stop: Stop) -> None:
        # A container that a liveness probe stopped earlier has run its hook too.
        failures = self._hook_failures.get(stop.first["metadata"]["uid"], {}).values()
        stop.hook_failures = [each for each in failures if each[0] >= stop.deleted - LONGEST_STALL]

    def _adopt(self, key: Key, pod: KubeObject) -> Key | None:
        owner = next((each for each in workloads_of(pod) if each.kind in WORKLOADS), None)
        if owner:
            self._owners[key] = owner
            self._workloads.setdefault(owner, _Followed())
        return owner

    def _forget_if_empty(self, key: Key) -> None:
        followed = self._workloads[key]
        if followed.revision is None and not followed.running and not followed.stopping:
            del self._workloads[key]


def _revision_of(pod: KubeObject) -> str:
    labels = dig(pod, "metadata", "labels") or {}
    return next((labels[name] for name in REVISION_LABELS if name in labels), "")


def _trigger(stop: Stop, followed: _Followed) -> Trigger:
    if pods.forced_by(stop.first) in GRACEFUL_DISRUPTIONS:
        return "eviction"
    if stop.first["metadata"]["name"] in followed.replaced:
        return "rollout"
    if stop.deleted - followed.scaled_down < SCALE_DOWN_SECONDS:
        return "scale-down"
    # The template may have changed before this replica began to watch.
    return "rollout" if any(other != stop.revision for _, other in followed.running.values()) else "deletion"
