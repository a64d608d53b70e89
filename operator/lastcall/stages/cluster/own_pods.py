"""The pods that a drill makes: how they are confined, waited for and removed."""

import asyncio
from collections.abc import Callable
from time import monotonic

from lastcall.kube.client import Kube
from lastcall.kube.resources import EVENTS, PODS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import RUN_LABEL, RunnerSettings
from lastcall.objects.references import selects
from lastcall.stages.cluster import pods
from lastcall.stages.cluster.workload import pod_selector

POLL_SECONDS = 0.2
START_SECONDS = 180
# Long enough for the scheduler to preempt; a drill does not wait for a new node.
PROBLEM_SECONDS = 10
REMOVAL_SECONDS = 30


def confine(template: KubeObject, settings: RunnerSettings, run_id: str) -> None:
    """Meet the `restricted` Pod Security level, with no API credentials."""
    template["metadata"]["labels"] = settings.labels | template["metadata"]["labels"] | {RUN_LABEL: run_id}
    spec = template["spec"]
    spec |= {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "imagePullSecrets": [{"name": name} for name in settings.pull_secrets],
        "tolerations": settings.tolerations,
        # The image's user is a number, so OpenShift is free to choose another.
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    spec.setdefault("volumes", []).append({"name": "tmp", "emptyDir": {}})
    for container in spec["containers"]:
        container["resources"] = settings.resources
        container.setdefault("volumeMounts", []).append({"name": "tmp", "mountPath": "/tmp"})
        container["securityContext"] = {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def refuse_others_traffic(services: list[KubeObject], settings: RunnerSettings, *, gets_ready: bool) -> None:
    """The label that a NetworkPolicy admits is often the one that its clients' Service selects."""
    for service in services:
        if selects(service, settings.labels) and (
            gets_ready or service["spec"].get("publishNotReadyAddresses")
        ):
            raise InputError(
                f"with these labels, service/{service['metadata']['name']} would send its traffic to "
                "lastcall's pods: choose others"
            )


async def wait_for_pods(
    kube: Kube, owner: KubeObject, count: int, what: str, up: Callable[[KubeObject], bool] = pods.is_ready
) -> list[KubeObject]:
    """The pods of a Job or Deployment of ours, once they are up."""
    begun = monotonic()
    while True:
        found = await _pods_of(kube, owner)
        if len(found) >= count and all(map(up, found)):
            return found
        waited = monotonic() - begun
        problems = [pods.cannot_start(pod) or _ended(pod) for pod in found]
        if waited > PROBLEM_SECONDS:
            problems += [*map(pods.unschedulable, found), await _refusal(kube, owner)]
        if waited > START_SECONDS:
            problems.append(f"was not up in {START_SECONDS} s")
        if problem := next(filter(None, problems), None):
            hint = "; build and push the image, and name it with --image" if "the image" in problem else ""
            raise EnvironmentFailedError(f"{what} {problem}{hint}")
        await asyncio.sleep(POLL_SECONDS * (1 if waited < PROBLEM_SECONDS else 5))


async def remove(kube: Kube, namespace: str, made: list[tuple[Resource, str]], their_pods: str) -> None:
    """Delete the objects, and wait until no pod matches the selector."""
    await asyncio.gather(*(kube.delete(resource, namespace, name) for resource, name in made))
    deadline = monotonic() + REMOVAL_SECONDS
    while left := await kube.items(PODS, namespace, labelSelector=their_pods):
        if monotonic() > deadline + left[0]["spec"]["terminationGracePeriodSeconds"]:
            raise EnvironmentFailedError(f"pod {left[0]['metadata']['name']} is still being deleted")
        await asyncio.sleep(POLL_SECONDS)


async def _pods_of(kube: Kube, owner: KubeObject) -> list[KubeObject]:
    return await kube.items(PODS, owner["metadata"]["namespace"], labelSelector=pod_selector(owner))


def _ended(pod: KubeObject) -> str | None:
    return None if pods.is_live(pod) and not pods.is_deleted(pod) else "ended as it started"


async def _refusal(kube: Kube, owner: KubeObject) -> str | None:
    """Quotas, admission policies and missing Secrets show only in events."""
    for event in await kube.items(EVENTS, owner["metadata"]["namespace"], fieldSelector="type=Warning"):
        ours = event["involvedObject"]["name"].startswith(owner["metadata"]["name"])
        if ours and event.get("reason") in ("FailedCreate", "FailedMount"):
            return f"cannot start: {event.get('message')}"
    return None
