from functools import partial

from lastcall.drill.cause import Account, CauseRule, Match, requests, seconds, sleep_for
from lastcall.drill.causes.closed_while_routed import USUAL_LAG, closing_windows, routing_lag
from lastcall.drill.record import Record


def describe(record: Record, matches: list[Match]) -> Account:
    pod = next(pod for pod in record.pods if pod.hook_failure)
    hit = f"{requests(matches)} found nothing listening" if matches else "no request was refused"
    sleep = max(pod.hook_seconds or 0, sleep_for(routing_lag(matches) if matches else 0))
    evidence = f"The preStop hook of {pod.name} failed ({pod.hook_failure}): {hit}."
    fix = (
        "Run the hook by hand with `kubectl exec` to see why it fails. A delay needs no program in the "
        f"image: use `preStop: {{sleep: {{seconds: {sleep:g}}}}}` (Kubernetes 1.30 and later)."
    )
    if pod.listener_closed and pod.deleted and pod.listener_closed - pod.deleted > USUAL_LAG:
        evidence += f" The server listened for {seconds(pod.listener_closed - pod.deleted)} after deletion."
        fix += " A hook that stops the server itself is killed with it, and fails: leave that to the signal."
    return Account(evidence, fix)


CAUSE = CauseRule(
    summary="The preStop hook failed, so the stop signal came without its delay.",
    explanation=(
        "When a hook fails, the kubelet records a FailedPreStopHook event and signals the container at "
        "once. The usual reason is an image without `sleep` or without a shell. This fails a drill even if "
        "no request was hit, since the pod does not stop in the way that its manifest says."
    ),
    windows=partial(closing_windows, after_failed_hook=True),
    describe=describe,
    guilty=lambda pod: pod.hook_failure is not None,
    # A hook that is still running at the deadline fails too.
    secondary=True,
)
