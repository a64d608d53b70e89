"""The pods that a drill makes: how they are confined, waited for and removed."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from time import monotonic
from typing import Self

from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DEPLOYMENTS, EVENTS, LIMIT_RANGES, PODS, QUOTAS, Resource
from lastcall.kube.waiting import follow, wait_for
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import COPY_LABEL, RUN_LABEL, RunnerSettings
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import selects
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.workload import pod_selector, unsteadiness
from lastcall.stages.cluster.runners.resource_limits import fit_resources

NODE_SECONDS = 600
"""How long a pod may wait for an autoscaler to add a node."""
START_SECONDS = 180
"""How long it may then take to pull its image and start."""
GRACE_SECONDS = 5
"""Controllers get this long to retry before their warnings are read."""
REMOVAL_SECONDS = 30
USER_ID = 65532
MISSING_VOLUME = re.compile(r'(secret|configmap) "[^"]+" not found|references non-existent \w+ key')
"""Other mount failures pass, such as a CSI driver that is "not found" on a node that has just joined."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamespaceRules:
    """What a namespace demands of a new pod, as far as the user may read it."""

    quotas: list[KubeObject]
    limit_ranges: list[KubeObject]
    assigns_user_ids: bool
    """OpenShift gives each pod a user id from the namespace's range, and refuses any other."""

    @classmethod
    async def read(cls, kube: Kube, namespace: str) -> Self:
        async def listed(path: str, field: str) -> list[KubeObject]:
            try:
                return (await kube.call("GET", path)).get(field) or []
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
                return []

        quotas, limit_ranges, openshift_versions = await asyncio.gather(
            listed(QUOTAS.path(namespace), "items"),
            listed(LIMIT_RANGES.path(namespace), "items"),
            listed("/apis/security.openshift.io", "versions"),
        )
        return cls(quotas, limit_ranges, bool(openshift_versions))


def confine(template: KubeObject, settings: RunnerSettings, run_id: str, rules: NamespaceRules) -> None:
    """Meet the `restricted` Pod Security level and the namespace's limits, with no API credentials."""
    template["metadata"]["labels"] = settings.labels | template["metadata"]["labels"] | {RUN_LABEL: run_id}
    spec = template["spec"]
    spec |= {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "imagePullSecrets": [{"name": name} for name in settings.pull_secrets],
        "tolerations": settings.tolerations,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    if settings.service_account:
        spec["serviceAccountName"] = settings.service_account
    # A stock image would run as root.
    if not (settings.image or rules.assigns_user_ids):
        spec["securityContext"] |= {"runAsUser": USER_ID, "runAsGroup": USER_ID}
    spec.setdefault("volumes", []).append({"name": "tmp", "emptyDir": {}})
    for container in spec["containers"]:
        container["image"] = settings.image or settings.base_image
        container["resources"] = fit_resources(settings.resources, rules.limit_ranges, rules.quotas)
        container.setdefault("volumeMounts", []).append({"name": "tmp", "mountPath": "/tmp"})
        container["securityContext"] = {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def refuse_others_traffic(services: list[KubeObject], settings: RunnerSettings, *, gets_ready: bool) -> None:
    """Refuse labels that would make a Service send its traffic to lastcall's pods."""
    for service in services:
        if selects(service, settings.labels) and (
            gets_ready or service["spec"].get("publishNotReadyAddresses")
        ):
            raise InputError(
                f"with these labels, service/{service['metadata']['name']} would send its traffic to "
                "lastcall's pods: choose others"
            )


async def wait_for_pods(kube: Kube, owner: KubeObject, count: int, what: str) -> list[KubeObject]:
    """The pods of a Job or Deployment of ours, once they are ready."""
    return [pod async for pod in pods_as_they_start(kube, owner, count, what, pods.is_ready)]


async def wait_until_steady(kube: Kube, namespace: str, name: str, what: str) -> None:
    """Wait until a Deployment of ours has its pods ready, and its status says so."""
    deployment = await kube.get(DEPLOYMENTS, namespace, name)
    await wait_for_pods(kube, deployment, deployment["spec"]["replicas"], what)
    if unsteadiness(
        await wait_for(kube, DEPLOYMENTS, namespace, name, lambda now: not unsteadiness(now), START_SECONDS)
    ):
        raise EnvironmentFailedError(f"{what} did not stay ready")


async def pods_as_they_start(
    kube: Kube, owner: KubeObject, count: int, what: str, up: Callable[[KubeObject], bool]
) -> AsyncGenerator[KubeObject]:
    """Yield each pod of a Job or Deployment of ours when it is up, or raise the reason why one is not."""
    begun = scheduled = monotonic()
    started: set[str] = set()
    told, is_copy = False, COPY_LABEL in (dig(owner, "spec", "selector", "matchLabels") or {})
    namespace, events = owner["metadata"]["namespace"], None
    async with AsyncExitStack() as watches:
        own = await watches.enter_async_context(
            follow(kube, PODS, namespace, labelSelector=pod_selector(owner))
        )
        while True:
            found = own.objects
            for pod in found:
                if up(pod) and pod["metadata"]["uid"] not in started:
                    started.add(pod["metadata"]["uid"])
                    yield pod
            if len(started) >= count:
                return
            waited = monotonic() - begun
            if waited > GRACE_SECONDS and not events:
                events = await watches.enter_async_context(
                    follow(kube, EVENTS, namespace, fieldSelector="type=Warning")
                )
            warnings = _warnings_of(owner, events.objects if events else [])
            problems = [_cannot_start(pod, is_copy=is_copy) for pod in found]
            problems.append(_refusal(warnings, lacks_pods=len(found) < count))
            if no_node := next(filter(None, map(pods.unschedulable, found)), None):
                scheduled = monotonic()
                if waited > NODE_SECONDS:
                    problems.append(f"got no node in {NODE_SECONDS} s and {no_node}")
                elif waited > GRACE_SECONDS and not told:
                    told = True
                    log.warning("Waiting up to %d s for a node, since %s %s", NODE_SECONDS, what, no_node)
            elif monotonic() - scheduled > START_SECONDS:
                mounts = [message for reason, message in warnings if reason == "FailedMount"]
                problems.append(": ".join([f"was not up in {START_SECONDS} s", *mounts[-1:]]))
            if problem := next(filter(None, problems), None):
                # A copy runs the user's pod, so what its containers or a webhook say can hold secrets.
                reason, _, foreign = problem.partition(": ") if is_copy else (problem, "", "")
                raise EnvironmentFailedError(f"{what} {reason}", output=foreign)
            await own.change(timeout=1)


async def remove(kube: Kube, namespace: str, made: list[tuple[Resource, str]], their_pods: str) -> None:
    """Delete the objects, and wait until no pod matches the selector."""
    await asyncio.gather(*(kube.delete(resource, namespace, name) for resource, name in made))
    async with follow(kube, PODS, namespace, labelSelector=their_pods) as left:
        grace = max((pod["spec"]["terminationGracePeriodSeconds"] for pod in left.objects), default=0)
        if not await left.until(lambda found: not found, REMOVAL_SECONDS + grace):
            raise EnvironmentFailedError(f"pod {left.objects[0]['metadata']['name']} is still being deleted")


def _cannot_start(pod: KubeObject, *, is_copy: bool) -> str | None:
    if not pods.is_live(pod) or pods.is_deleted(pod):
        ends = [dig(status, "state", "terminated", "message") for status in pods.statuses(pod).values()]
        return ": ".join(["exited right after it started", *filter(None, ends)])
    problem = pods.cannot_start(pod)
    if problem and "the image" in problem and not is_copy:
        return f"{problem}: name one that the cluster can pull, with --base-image or --image"
    return problem


def _warnings_of(owner: KubeObject, events: list[KubeObject]) -> list[tuple[str, str]]:
    """The reason and message of each event about the owner or what it made."""
    return [
        (event.get("reason", ""), event.get("message", ""))
        for event in events
        if event["involvedObject"].get("name", "").startswith(owner["metadata"]["name"])
    ]


def _refusal(warnings: list[tuple[str, str]], *, lacks_pods: bool) -> str | None:
    """Admission policies, missing Secrets and pods that are already gone show only in events."""
    for reason, message in warnings:
        refused = lacks_pods and reason in ("FailedCreate", "Failed", "BackoffLimitExceeded")
        if refused or (reason == "FailedMount" and MISSING_VOLUME.search(message)):
            return f"cannot start: {message}"
    return None
