"""The names under which a route's measured lag is kept."""

ANY_SERVICE = "service"
"""The route of a calibration without an Ingress. kube-proxy is the same for every Service."""


def class_route(ingress_class: str, target_type: str | None) -> str:
    """The route of a calibration through an Ingress. On AWS, the target type chooses between two paths."""
    return "/".join(filter(None, ("ingressclass", ingress_class, target_type)))


def lag_name(route: str) -> str:
    """The name of the RoutingLag of a route, such as `service/web`."""
    return route.replace("/", ".")
