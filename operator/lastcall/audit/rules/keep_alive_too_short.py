import re
from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.objects.routing.balancers import ingress_class
from lastcall.objects.routing.routes import Route
from lastcall.objects.workload import Workload
from lastcall.servers import recognise

_ALB = "alb.ingress.kubernetes.io/"
_ALB_IDLE = re.compile(r"idle_timeout\.timeout_seconds\s*=\s*(\d{1,9})")
_ALB_DEFAULT = 60
_GOOGLE = 600
_MARGIN = 5


@rule("Routing", "warning")
def keep_alive_too_short(workload: Workload) -> Iterator[Problem | Doubt]:
    """The server closes idle connections that the load balancer still uses.

    A load balancer keeps its connections to a pod for reuse: an AWS ALB for its idle timeout, which is 60 s
    unless the Ingress sets another, and Google's for 600 s. If the server closes one sooner, a request that
    is sent at that moment gets a 502. That happens at any time, and not only in a deploy.

    Make the server's keep-alive timeout longer than the load balancer's, or turn keep-alive off.

    The timeout is read for gunicorn, uvicorn, nginx, Apache, Puma and Spring Boot. Only uvicorn's default
    is reported, because the others may be overridden in a file that was not read. A pod in a mesh is not
    checked: its proxy holds the connections.
    """
    timeouts = [(timeout, route) for route in workload.routes for timeout in _idle_timeouts(route)]
    for container in workload.serving if timeouts and not workload.proxy else ():
        own = [timeout for timeout, route in timeouts if container in route.containers]
        server = recognise(container)
        if not own or not server or not (setting := server.keep_alive(container)):
            continue
        idle, balancer = max(own)
        if setting.value is None:
            yield Doubt(f"the value of {setting.name} in {container.name} is unknown")
        elif 0 < setting.value <= idle:
            basis = "its default" if setting.default else setting.name
            yield Problem(
                setting.place,
                f"{server.name} closes an idle connection after {setting.value:g} s ({basis}), but "
                f"{balancer} reuses it for {idle} s. A request sent at that moment gets a 502.",
                f"Set {server.set_keep_alive.format(idle + _MARGIN)}.",
                container=container.name,
            )


def _idle_timeouts(route: Route) -> Iterator[tuple[int, str]]:
    """Of the load balancers that speak HTTP to the pods, whether straight or through a node port."""
    ingresses = route.fronted_by("Ingress")
    for ingress in ingresses:
        notes, named = ingress.annotations, ingress_class(ingress)
        annotated = not named and any(name.startswith(_ALB) for name in notes)
        if annotated or re.search(r"\balb\b", named):
            found = _ALB_IDLE.search(notes.get(f"{_ALB}load-balancer-attributes", ""))
            yield int(found[1]) if found else _ALB_DEFAULT, "the ALB"
        elif named in ("gce", "gce-internal"):
            yield _GOOGLE, "Google's load balancer"
    if route.balancer == "GKE" and (ingresses or route.fronted_by("HTTPRoute")):
        yield _GOOGLE, "Google's load balancer"
