from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Timeout
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule(
    "Breakers and retries", "info", needs=("VirtualService", "BackendTrafficPolicy", "HTTPRoute", "Ingress")
)
def timeout_missing(workload: Workload) -> Iterator[Problem | Doubt]:
    """No timeout is declared for requests.

    A request to a pod that has vanished can hang, and neither a retry nor a breaker acts until it
    fails. Istio has no timeout by default; for an HTTPRoute it depends on the gateway.

    Set a timeout on the route, or in the application.

    It is an error where the profile sets `breaker.timeoutSeconds`. Otherwise only workloads behind a
    VirtualService or HTTPRoute are reported.
    """
    bound = workload.policy.breaker.timeout_seconds
    timeouts = declared(workload, Timeout)
    unbounded = [timeout for timeout in timeouts if timeout.limit is None]
    # A timeout that a policy or the application sets covers routes that have none of their own.
    routes = {timeout.place.entry.key.kind for timeout in unbounded}
    if any(timeout.limit and timeout.place.entry.key.kind not in routes for timeout in timeouts):
        return
    if bound and (doubts := declared(workload, Doubt)):
        yield Doubt(f"whether it has a timeout is unknown: {doubts[0].message}")
    elif unbounded:
        yield Problem(
            unbounded[0].place,
            f"{unbounded[0].source} sets no timeout on this route, so a request can hang with its pod.",
            "Set a timeout on the route.",
            "error" if bound else None,
        )
    elif bound and workload.containers and (workload.routes or bound.env):
        fix = (
            f"Set {bound.env}." if bound.env else "Set one on its route, or name the application's variable."
        )
        yield Problem(
            workload.template, "The profile requires a timeout, and none is declared.", fix, "error"
        )
