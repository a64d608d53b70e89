"""Start one replacement of a workload's pods, and follow it to its end."""

import signal
from datetime import UTC, datetime

from lastcall.audit.evidence import RESTARTED_AT
from lastcall.drill.recording.events import Disrupted, Noted, WatchLagged
from lastcall.drill.recording.pod_state import PodState
from lastcall.drill.running.process import Process
from lastcall.drill.running.state import DrillState
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import PODS, WORKLOADS
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import ClusterOptions
from lastcall.objects.inventory.references import key_of
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.workload import (
    desired_pods,
    fail_if_stalled,
    revision,
    unsteadiness,
    updates_every_pod,
)
from lastcall.stages.cluster.following.workload_watch import Handler, WorkloadWatch

# A GitOps tool may act some time after the command that told it to.
TRIGGER_SECONDS = 60
TRIGGER_EXIT_SECONDS = 5
# The kubelet tries a failed pull again after 10 s; an autoscaler takes minutes to bring a node.
START_PROBLEM_SECONDS = 20
UNSCHEDULABLE_SECONDS = 180
QUOTA_SECONDS = 60


class EvictionRefusedError(EnvironmentFailedError):
    """A PodDisruptionBudget allows no eviction."""


async def evict(kube: Kube, pod: KubeObject, *, dry_run: bool = False) -> None:
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    options = {"preconditions": {"uid": pod["metadata"]["uid"]}, "dryRun": ["All"] if dry_run else []}
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name},
        "deleteOptions": options,
    }
    try:
        await kube.call("POST", PODS.path(namespace, name, "eviction"), body)
    except ApiError as error:
        if error.status == 429 or "PodDisruptionBudget" in str(error):
            raise EvictionRefusedError(f"a PodDisruptionBudget allows no eviction of {name}") from error
        raise


class ClusterRollout:
    def __init__(self, kube: Kube, state: DrillState, watch: WorkloadWatch, options: ClusterOptions) -> None:
        self._kube = kube
        self._state = state
        self._watch = watch
        self._options = options
        self._replaced: list[PodState] = []
        """The pods that must be gone for this round to be over."""
        self._revision = revision(watch.workload)
        """The one that the drill found or made."""
        self._changing = False
        self._problem_since: dict[str, float] = {}

    async def disrupt(self, *, canary: bool) -> None:
        if canary:
            try:
                await self._evict_one()
            except EvictionRefusedError as error:
                self._state.emit(
                    Noted(self._state.now(), f"The trial eviction before the restart was skipped: {error}.")
                )
        elif self._options.trigger:
            await self._trigger(self._options.trigger)
        elif self._options.disruption == "evict":
            await self._evict_one()
        else:
            await self._restart()

    async def follow(self) -> None:
        await self._state.until(self._is_over)

    async def fail_on_other_deploy(self) -> None:
        await self._state.until(lambda: not self._changing and self._has_changed())
        raise EnvironmentFailedError("someone else deployed the workload meanwhile")

    def show_pods(self, see: Handler) -> None:
        self._watch.show_pods(see)

    def aftermath(self) -> str:
        workload = self._watch.workload
        if not unsteadiness(workload) and not self._watch.stopping():
            return "When last seen, the workload was ready and no rollout was under way."
        kind, namespace, name = key_of(workload)
        return (
            "The rollout was not undone and goes on without lastcall: "
            f"`kubectl -n {namespace} get {kind.lower()} {name}` shows how far it is."
        )

    async def _restart(self) -> None:
        kind, namespace, name = key_of(self._watch.workload)
        stamp = {"metadata": {"annotations": {RESTARTED_AT: datetime.now(UTC).isoformat()}}}
        self._changing, self._replaced = True, self._watch.running()
        self._state.emit(begun := Disrupted(self._state.now(), "restart"))
        patched = await self._kube.patch(WORKLOADS[kind], namespace, name, {"spec": {"template": stamp}})
        await self._catch_up_with(patched)
        # An admission webhook may have changed more than was asked for.
        self._revision, self._changing = revision(patched), False
        self._note_watch_delay(begun)

    async def _evict_one(self) -> None:
        """Rounds take the pods in turn, the oldest first."""
        pod = self._watch.running()[0]
        found = self._watch.objects[pod.uid]
        await evict(self._kube, found, dry_run=True)
        self._state.emit(begun := Disrupted(self._state.now(), "evict", pod.uid))
        await evict(self._kube, found)
        self._replaced = [pod]
        await self._state.until(lambda: pod.deleted is not None)
        self._note_watch_delay(begun)

    async def _trigger(self, command: str) -> None:
        before = self._watch.running()

        def stopped() -> list[PodState]:
            return [pod for pod in before if pod.deleted is not None]

        def replaces_all() -> bool:
            return self._has_changed() and updates_every_pod(self._watch.workload)

        self._changing = True
        self._state.emit(Disrupted(self._state.now(), "trigger"))
        await _run_to_its_end(command)
        kind, namespace, name = key_of(self._watch.workload)
        await self._catch_up_with(await self._kube.get(WORKLOADS[kind], namespace, name))
        if not await self._state.until(lambda: replaces_all() or stopped(), TRIGGER_SECONDS):
            raise EnvironmentFailedError(
                f"the trigger had replaced no pod {TRIGGER_SECONDS} s after it ended"
            )
        self._replaced = before if replaces_all() else stopped()
        self._revision, self._changing = revision(self._watch.workload), False

    async def _catch_up_with(self, workload: KubeObject) -> None:
        generation = workload["metadata"]["generation"]
        await self._state.until(lambda: self._watch.workload["metadata"]["generation"] >= generation)

    def _note_watch_delay(self, begun: Disrupted) -> None:
        """The time from our call until the watch reports it is at least as long as the watch lags."""
        now = self._state.now()
        self._state.emit(WatchLagged(now, now - begun.time))

    def _has_changed(self) -> bool:
        return revision(self._watch.workload) != self._revision

    def _is_over(self) -> bool:
        watch = self._watch
        # A quota that is full has room again when an old pod is gone.
        at_rest = not watch.stopping() and self._state.now() - self._state.seen.last_change > QUOTA_SECONDS
        fail_if_stalled(watch.workload, at_rest=at_rest)
        self._fail_if_stuck()
        ready = sum(pods.is_ready(watch.objects[pod.uid]) for pod in watch.running())
        return (
            all(pod.gone is not None for pod in self._replaced)
            and not watch.stopping()
            and ready >= desired_pods(watch.workload)
            and not unsteadiness(watch.workload)
        )

    def _fail_if_stuck(self) -> None:
        now = self._state.now()
        for pod in self._watch.stopping():
            if now > pod.deadline + pods.STUCK_SECONDS:
                raise EnvironmentFailedError(
                    f"the rollout does not end: {pod.name} is still there long after its grace period"
                )
        for pod in self._watch.running():
            found = self._watch.objects[pod.uid]
            for problem, patience in (
                (pods.cannot_start(found), START_PROBLEM_SECONDS),
                (pods.unschedulable(found), UNSCHEDULABLE_SECONDS),
            ):
                if problem and now - self._problem_since.setdefault(f"{pod.uid}/{patience}", now) > patience:
                    raise EnvironmentFailedError(
                        f"the rollout does not end: {pod.name} {problem}", output=pods.waiting_messages(found)
                    )


async def _run_to_its_end(command: str) -> None:
    # Never SIGKILL at once: a Helm that is killed outright leaves its release locked.
    process = await Process.start(["/bin/sh", "-c", command], orphan_signal="TERM")
    try:
        await process.wait()
        if process.exit_code:
            raise EnvironmentFailedError(
                f"the trigger exited with code {process.exit_code}", output=process.tail()
            )
    finally:
        process.signal_group(signal.SIGTERM)
        await process.wait(TRIGGER_EXIT_SECONDS)
        await process.close()
