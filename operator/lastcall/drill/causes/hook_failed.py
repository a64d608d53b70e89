import math
from functools import partial

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Match,
    requests,
    seconds,
    sleep_advice,
    sleep_for,
)
from lastcall.drill.causes.closed_while_routed import closing_windows, routing_lag
from lastcall.drill.causes.killed_at_deadline import HOOK_TOO_LONG, grace_for_hook
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.model.checks import CheckName
from lastcall.model.drill import PodTimeline
from lastcall.model.lag import KUBE_PROXY_LAG


def seen_in(record: Record) -> list[PodTimeline]:
    """The pods whose hook failed. If hook and server were both killed, the cause is `killed-at-deadline`."""
    pods = (stop.pod for stop in stops(record))
    return [pod for pod in pods if pod.hook_broke or (pod.hook_overran and not pod.killed)]


def describe(record: Record, matches: list[Match]) -> Description:
    pod = min(seen_in(record), key=lambda pod: pod.hook_overran)
    failed = sorted((each for each in pod.containers if each.hook_failure), key=lambda each: each.sidecar)
    container = next(iter(failed), None)
    if pod.hook_overran:
        grace = f"its grace period of {pod.grace_seconds or 0:g} s"
        evidence = f"The preStop hook of {pod.name} still ran when {grace} ended."
        return Description(evidence, HOOK_TOO_LONG, container, grace_for_hook(pod, container))
    hit = f": {requests(matches)} found nothing listening" if matches else ""
    declared = math.ceil((container or pod).hook_seconds or 0)
    sleep = max(declared, sleep_for(routing_lag(matches) if matches else 0))
    evidence = f"The preStop hook of {pod.name} failed ({pod.hook_failure}){hit}."
    fix = (
        "Run the hook by hand with `kubectl exec` to see why it fails. A delay needs no program in the "
        f"image: use `preStop: {{sleep: {{seconds: {sleep}}}}}` (Kubernetes 1.30 and later)."
    )
    if pod.listener_closed and pod.deleted and pod.listener_closed - pod.deleted > KUBE_PROXY_LAG:
        evidence += f" The server listened for {seconds(pod.listener_closed - pod.deleted)} after deletion."
        fix += (
            " If the hook stops the server, it is killed with the container and fails. Let the signal stop "
            "the server."
        )
    return Description(evidence, fix, container, sleep_advice(pod, container, sleep))


CAUSE = CauseRule(
    summary="The preStop hook failed, or did not end in time.",
    explanation=(
        "When a hook fails, the kubelet records a FailedPreStopHook event and signals the container at "
        "once. The usual reason is an image without `sleep` or without a shell. This fails a drill even if "
        "no request was hit, since the pod does not stop in the way that its manifest says. A hook that "
        "signals the server and waits for it is killed with the container. That gives the same event, and is "
        "no fault."
    ),
    windows=partial(closing_windows, after_failed_hook=True),
    check=CheckName.HOOKS_WORK,
    describe=describe,
    seen_in=seen_in,
    when_seen="fails",
)
