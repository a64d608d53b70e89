from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Breaker
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule(
    "Breakers and retries",
    "error",
    needs=("DestinationRule", "BackendTrafficPolicy", "HTTPRoute", "Ingress", "IngressRoute"),
)
def breaker_missing(workload: Workload) -> Iterator[Problem | Doubt]:
    """The profile requires a circuit breaker, and none is declared.

    Only reported where the profile sets `breaker.required`. Any of these counts: Istio's outlier
    detection or connection limits, Envoy Gateway's breaker or passive health check, Linkerd's failure
    accrual, Traefik's breaker, Resilience4j's settings, or the variables that the profile names.

    Declare one. If the application has its own, name its variable in `breaker.failureThreshold.env`.

    A workload without a Service is checked only if the profile names variables.
    """
    policy = workload.policy.breaker
    if not policy.required or not workload.containers or not (workload.routes or policy.variable_names):
        return
    if any(breaker.can_trip for breaker in declared(workload, Breaker)):
        return
    if doubts := declared(workload, Doubt):
        yield Doubt(f"whether it has a breaker is unknown: {doubts[0].message}")
        return
    variable = policy.failure_threshold and policy.failure_threshold.env
    container = (workload.serving or workload.containers)[0]
    yield Problem(
        container.place.at("env") if variable else workload.template,
        "The profile requires a circuit breaker, and none that can open is declared. Calls keep piling "
        "up on whatever is failing.",
        f"Set {variable}."
        if variable
        else "Declare one in the mesh, the gateway or the application's variables.",
        container=container.name if variable else None,
    )
