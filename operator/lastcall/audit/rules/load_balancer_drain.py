import re
from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.audit.sleep_fix import sleep_fix
from lastcall.audit.timing import has_unknown_delay, needed_sleep, shutdown_of, when
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.places import Place, value_or_zero
from lastcall.objects.routing.balancers import draining_timeouts
from lastcall.objects.routing.routes import Route
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload

_GATE_LABEL = "elbv2.k8s.aws/pod-readiness-gate-inject"
_AUTO_MODE_LABEL = "eks.amazonaws.com/pod-readiness-gate-inject"
_ATTRIBUTES = (
    "alb.ingress.kubernetes.io/target-group-attributes",
    "service.beta.kubernetes.io/aws-load-balancer-target-group-attributes",
)
_DEREGISTRATION = re.compile(r"deregistration_delay\.timeout_seconds\s*=\s*(\d{1,9})")
_AWS_DEFAULT_DELAY = 300


@rule("Routing", "warning")
def load_balancer_drain(workload: Workload) -> Iterator[Problem | Doubt]:
    """The rollout does not wait for the cloud load balancer.

    A load balancer that sends requests straight to pods learns of changes slowly. On AWS, without a
    readiness gate, old pods are stopped before the new targets are healthy. The gate does not cover an Argo
    Rollout's blue-green switch. A target group's deregistration delay should be longer than open requests
    take, and no longer than the grace period. On GKE, the server must keep accepting requests for the
    routing lag plus the draining timeout of its BackendConfig or GCPBackendPolicy.

    On AWS, label the Namespace `elbv2.k8s.aws/pod-readiness-gate-inject: enabled`. On GKE, lengthen the
    preStop sleep.

    AWS's default delay of 300 s is not reported, nor is a load balancer whose targets are nodes.
    """
    on_aws = [route for route in workload.routes if route.balancer == "AWS"]
    active = dig(workload.entry.spec, "strategy", "blueGreen", "activeService")
    if any(route.service.key.name == active for route in on_aws):
        yield Problem(
            workload.place.at("spec", "strategy", "blueGreen"),
            f"Blue-green switches the selector of Service {active} in one step. AWS removes the old targets "
            "before the new ones are healthy, and a readiness gate cannot help, as the new pods were in no "
            "target group when they started.",
            "Use the canary strategy with `trafficRouting.alb` and `pingPong`, which changes no selector.",
        )
    elif on_aws:
        yield from _readiness_gate(workload)
    for route in on_aws:
        yield from _deregistration(workload, route)
    for route in workload.routes:
        if route.balancer == "GKE":
            yield from _draining_timeout(workload, route)


def _readiness_gate(workload: Workload) -> Iterator[Problem | Doubt]:
    pod = workload.live_pod.spec if workload.live_pod else workload.pod_spec
    gates = (gate.get("conditionType", "") for gate in pod.get("readinessGates", ()))
    if any(gate.startswith("target-health.") for gate in gates):
        return
    namespace = workload.namespace
    if namespace is None and not workload.live_pod:
        yield Doubt("its Namespace was not read, so whether AWS readiness gates are injected is unknown")
    elif namespace is None or "enabled" not in map(namespace.labels.get, (_GATE_LABEL, _AUTO_MODE_LABEL)):
        yield Problem(
            Place(namespace, ("metadata", "labels", _GATE_LABEL)) if namespace else workload.template,
            "Without a readiness gate, the rollout stops old pods before AWS calls the new targets healthy.",
            f"Label the Namespace `{_GATE_LABEL}: enabled`, or in EKS Auto Mode `{_AUTO_MODE_LABEL}`.",
        )


def _deregistration(workload: Workload, route: Route) -> Iterator[Problem]:
    drain = max((shutdown_of(workload, each).drain_seconds for each in route.containers), default=0)
    # The Service's annotation overrules an Ingress's.
    settings = (
        (Place(entry, ("metadata", "annotations", name)), int(found[1]))
        for entry in (route.service, *route.fronted_by("Ingress"))
        for name in _ATTRIBUTES
        if (found := _DEREGISTRATION.search(entry.annotations.get(name, "")))
    )
    place, delay = next(settings, (workload.place, _AWS_DEFAULT_DELAY))
    if delay == _AWS_DEFAULT_DELAY:
        return
    if delay > workload.grace:
        yield Problem(
            place,
            f"The target group lets open requests run for {delay} s, but the pod is killed after "
            f"{workload.grace} s. One that is still open then ends as a 5xx.",
            f"Raise terminationGracePeriodSeconds to {delay}, or lower the deregistration delay.",
        )
    elif delay < drain:
        yield Problem(
            place,
            f"The target group gives up on open requests after {delay} s, but they may need {drain:g} s.",
            f"Raise deregistration_delay.timeout_seconds to {drain:g}.",
        )


def _draining_timeout(workload: Workload, route: Route) -> Iterator[Problem | Doubt]:
    timeouts = list(draining_timeouts(route.service, workload.view))
    for unread in (each for each in timeouts if each.value is None):
        yield Doubt(f"{unread.name} was not read, so its draining timeout is unknown")
    timeout = max(map(value_or_zero, timeouts), default=0)
    for container in route.containers if timeout else ():
        lag, stays = routing_lag(workload, container), shutdown_of(workload, container).accepts_for
        if stays < lag.seconds + timeout and not has_unknown_delay(container):
            fix = sleep_fix(workload, container, needed_sleep(workload, container))
            yield Problem(
                container.hook_place,
                f"The load balancer uses a deleted pod for a lag of {lag} + a draining timeout "
                f"of {timeout:g} s, but this container is stopped {when(stays)}.",
                fix.advice,
                container=container.name,
                edits=fix.edits,
                safe=fix.safe,
            )
