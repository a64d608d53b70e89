"""Read the state of a Pod object: ready, deleted, stuck or unable to start."""

from datetime import datetime
from math import inf
from time import time

from lastcall.model.base import KubeObject
from lastcall.objects.containers.container import long_running
from lastcall.objects.fields.paths import dig

STUCK_SECONDS = 60
IMAGE_PROBLEMS = (
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
)
START_PROBLEMS = (
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
)


def statuses(pod: KubeObject) -> dict[str, KubeObject]:
    """Of the containers that run for the pod's whole life, by name."""
    names = {container["name"] for _, container in long_running(pod["spec"])}
    return {status["name"]: status for status in _all_statuses(pod) if status["name"] in names}


def container_ends(pod: KubeObject) -> dict[str, KubeObject]:
    """The `terminated` state of each container that has one."""
    ends = {name: dig(status, "state", "terminated") for name, status in statuses(pod).items()}
    # For a container that it cannot find, the kubelet makes up the code 137.
    return {name: end for name, end in ends.items() if end and end.get("reason") != "ContainerStatusUnknown"}


def is_live(pod: KubeObject) -> bool:
    """Evicted and finished pods stay listed."""
    return dig(pod, "status", "phase") not in ("Failed", "Succeeded")


def is_deleted(pod: KubeObject) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def is_stuck(pod: KubeObject) -> bool:
    """Still listed long after its grace period, as on a dead node."""
    return deadline(pod) + STUCK_SECONDS < time()


def deadline(pod: KubeObject) -> float:
    """When its grace period ends."""
    return unix_time(pod["metadata"].get("deletionTimestamp"), inf)


def deletion_time(pod: KubeObject) -> float:
    """By the API server's clock, rounded down to the second. The kubelet's last deletion moves it."""
    return deadline(pod) - int(pod["metadata"].get("deletionGracePeriodSeconds", 0))


def finish_times(pod: KubeObject) -> dict[str, float]:
    """When each container ended, by its node's clock, rounded down to the second. 0 if that is not given."""
    return {name: unix_time(end.get("finishedAt"), 0) for name, end in container_ends(pod).items()}


def unix_time(text: str | None, unset: float) -> float:
    return datetime.fromisoformat(text).timestamp() if text else unset


def forced_by(pod: KubeObject) -> str | None:
    """What made a pod stop, where that is something that no rollout does."""
    if not is_deleted(pod):
        return "NotDeleted"
    if (disruption := _condition(pod, "DisruptionTarget")).get("status") == "True":
        return str(disruption.get("reason", "DisruptionTarget"))
    grace = pod["metadata"].get("deletionGracePeriodSeconds") or inf
    return "ShortGracePeriod" if grace < pod["spec"].get("terminationGracePeriodSeconds", 0) else None


def is_ready(pod: KubeObject) -> bool:
    return _condition(pod, "Ready").get("status") == "True"


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def unschedulable(pod: KubeObject) -> str | None:
    scheduled = _condition(pod, "PodScheduled")
    return f"cannot be scheduled: {scheduled.get('message')}" if scheduled.get("status") == "False" else None


def cannot_start(pod: KubeObject) -> str | None:
    for status in _all_statuses(pod):
        waiting = dig(status, "state", "waiting") or {}
        if waiting.get("reason") in IMAGE_PROBLEMS:
            return f"cannot get the image {status['image']} ({waiting['reason']})"
        if waiting.get("reason") in START_PROBLEMS:
            return f"cannot start ({waiting['reason']})"
    return None


def waiting_messages(pod: KubeObject) -> str:
    """Why its containers do not run, in the runtime's words. These can quote a command."""
    return "\n".join(
        filter(None, (dig(status, "state", "waiting", "message") for status in _all_statuses(pod)))
    )


def _all_statuses(pod: KubeObject) -> list[KubeObject]:
    status = pod.get("status", {})
    return [*status.get("containerStatuses", []), *status.get("initContainerStatuses", [])]


def _condition(pod: KubeObject, name: str) -> KubeObject:
    return next((each for each in dig(pod, "status", "conditions") or [] if each["type"] == name), {})
