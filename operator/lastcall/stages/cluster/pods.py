"""What a pod's object says of its life."""

from datetime import datetime
from math import inf
from time import time

from lastcall.model.base import KubeObject
from lastcall.objects.fields import dig

STUCK_SECONDS = 60
MESH_PROXIES = {"istio-proxy": "Istio", "linkerd-proxy": "Linkerd"}
IMAGE_PROBLEMS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
START_PROBLEMS = (
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
)


def native_sidecars(pod: KubeObject) -> list[KubeObject]:
    return [each for each in pod["spec"].get("initContainers", []) if each.get("restartPolicy") == "Always"]


def containers(pod: KubeObject) -> list[KubeObject]:
    """Those that run for the pod's whole life."""
    return [*pod["spec"]["containers"], *native_sidecars(pod)]


def statuses(pod: KubeObject) -> dict[str, KubeObject]:
    """Of the containers that run for the pod's whole life, by name."""
    names = {container["name"] for container in containers(pod)}
    return {status["name"]: status for status in _all_statuses(pod) if status["name"] in names}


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


def unix_time(text: str | None, unset: float) -> float:
    return datetime.fromisoformat(text).timestamp() if text else unset


def is_disrupted(pod: KubeObject) -> bool:
    """Evicted, preempted, or deleted with less than its grace period: no rollout does that."""
    grace = pod["metadata"].get("deletionGracePeriodSeconds") or inf
    hurried = grace < pod["spec"].get("terminationGracePeriodSeconds", 0)
    return bool(hurried or _condition(pod, "DisruptionTarget").get("status") == "True")


def is_ready(pod: KubeObject) -> bool:
    return _condition(pod, "Ready").get("status") == "True"


def serving_container(pod: KubeObject, port: int | str | None) -> tuple[KubeObject, int | None]:
    """The container behind a Service's target port, and that port's number."""
    for container in containers(pod):
        for declared in container.get("ports", []):
            if port is not None and port in (declared["containerPort"], declared.get("name")):
                return container, declared["containerPort"]
    own = [container for container in containers(pod) if container["name"] not in MESH_PROXIES]
    probed = [container for container in own if port and port in _probed_ports(container)]
    return (probed or own or containers(pod))[0], port if isinstance(port, int) else None


def mesh(pod: KubeObject) -> str | None:
    if dig(pod, "metadata", "annotations", "ambient.istio.io/redirection") == "enabled":
        return "Istio"
    return next(
        (MESH_PROXIES[each["name"]] for each in containers(pod) if each["name"] in MESH_PROXIES), None
    )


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
            return f"cannot start ({waiting['reason']}: {waiting.get('message')})"
    return None


def _probed_ports(container: KubeObject) -> list[object]:
    return [dig(container, "readinessProbe", kind, "port") for kind in ("httpGet", "tcpSocket", "grpc")]


def _all_statuses(pod: KubeObject) -> list[KubeObject]:
    status = pod.get("status", {})
    return [*status.get("containerStatuses", []), *status.get("initContainerStatuses", [])]


def _condition(pod: KubeObject, name: str) -> KubeObject:
    return next((each for each in dig(pod, "status", "conditions") or [] if each["type"] == name), {})
