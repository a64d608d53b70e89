"""Read a workload object: which pods it owns, and how far its rollout is. Pure."""

from math import inf

from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import key_of, workloads_of

STALLS = {
    "ProgressDeadlineExceeded": "it made no progress in time",
    "RolloutAborted": "its controller aborted it",
    "FailedCreate": "a new pod was refused",
}


def desired_pods(workload: KubeObject) -> int:
    if workload["kind"] == "DaemonSet":
        return int(dig(workload, "status", "desiredNumberScheduled") or 0)
    return int(workload["spec"].get("replicas", 1))


def owns(workload: KubeObject, pod: KubeObject) -> bool:
    """A selector can match other workloads' pods too, such as a canary's."""
    return key_of(workload) in workloads_of(pod)


def pod_selector(workload: KubeObject) -> str:
    labels = dig(workload, "spec", "selector", "matchLabels") or {}
    return ",".join(f"{key}={value}" for key, value in labels.items())


def revision(workload: KubeObject) -> object:
    """What, when it changes, makes the controller replace every pod."""
    spec = workload["spec"]
    return spec.get("template"), spec.get("restartAt"), dig(workload, "status", "workloadObservedGeneration")


def updates_every_pod(workload: KubeObject) -> bool:
    return not _left_alone(workload)


def _left_alone(workload: KubeObject) -> float:
    """How many pods the controller does not update."""
    strategy = workload["spec"].get("updateStrategy") or {}
    return inf if strategy.get("type") == "OnDelete" else dig(strategy, "rollingUpdate", "partition") or 0


def unsteadiness(workload: KubeObject) -> str | None:
    """Why the workload is not fully ready and at rest."""
    status, desired = workload.get("status", {}), desired_pods(workload)
    if workload["spec"].get("paused"):
        return "is paused"
    # Argo Rollouts writes the generation as a string.
    if str(status.get("observedGeneration")) != str(workload["metadata"]["generation"]):
        return "has a change that its controller has not yet seen"
    if workload["kind"] == "DaemonSet":
        present, updated, ready = "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"
    else:
        present, updated, ready = "replicas", "updatedReplicas", "availableReplicas"
    behind = status.get(updated, 0) < desired - _left_alone(workload)
    if behind or status.get(present, 0) > desired or status.get("phase", "Healthy") != "Healthy":
        return "is in the middle of a rollout"
    if status.get(ready, 0) < desired:
        return f"has {status.get(ready, 0)} of {desired} pods ready"
    return None


def fail_if_stalled(workload: KubeObject, *, at_rest: bool) -> None:
    """Raise if its controller has given up on the rollout, or is holding it."""
    if workload["spec"].get("paused"):
        raise EnvironmentFailedError("someone paused the rollout")
    for condition in dig(workload, "status", "conditions") or []:
        reason, message = condition.get("reason"), condition.get("message", "")
        if reason in STALLS and (at_rest or reason != "FailedCreate"):
            # An admission webhook's message can quote the pod.
            why = "a quota has no room for a new pod" if "exceeded quota" in message else STALLS[reason]
            raise EnvironmentFailedError(f"the rollout does not end: {why} ({reason})", output=message)
