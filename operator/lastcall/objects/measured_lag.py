"""What `calibrate` and drills have measured of a route's lag."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from lastcall.model.lag_routes import ANY_SERVICE, class_route, lag_name
from lastcall.objects.inventory.index import Entry, Key, View
from lastcall.objects.routing.balancers import ALB_TARGET_TYPE, ingress_class
from lastcall.objects.routing.routes import Route

if TYPE_CHECKING:
    from lastcall.model.measured_lag import LagMeasurement

DAYS_TO_LOWER = 2
"""It takes calibrations on this many days to shorten an assumed lag, since one day may have been quiet."""
LOWERS_FOR = timedelta(days=90)
"""Clusters grow and their controllers change. A measurement that lengthens a lag does not lapse."""


def longest_measurement(route: Route, view: View) -> LagMeasurement | None:
    """Of the Service, and of all that stands in front of it."""
    names = [ANY_SERVICE, f"service/{route.service.key.name}"]
    names += [f"{front.key.kind.lower()}/{front.key.name}" for front in route.fronts]
    names += [_class_of(ingress, route) for ingress in route.fronted_by("Ingress")]
    found = (each for name in names for each in _measurements(name, route, view))
    return max(found, key=lambda each: (each.with_margin, each.measured_at.timestamp()), default=None)


def is_calibrated(route: Route, view: View) -> bool:
    """Whether every way in is an Ingress whose class has been calibrated often and lately enough."""
    ingresses, since = route.fronted_by("Ingress"), (datetime.now(UTC) - LOWERS_FOR).timestamp()
    if not ingresses or ingresses != route.fronts or route.service.spec.get("type") == "LoadBalancer":
        return False

    def days(ingress: Entry) -> int:
        times = (each.measured_at for each in _measurements(_class_of(ingress, route), route, view))
        return len({time.date() for time in times if time.timestamp() > since})

    return min(map(days, ingresses)) >= DAYS_TO_LOWER


def _class_of(ingress: Entry, route: Route) -> str:
    annotations = ingress.annotations | route.service.annotations
    return class_route(ingress_class(ingress), annotations.get(ALB_TARGET_TYPE))


def _measurements(name: str, route: Route, view: View) -> list[LagMeasurement]:
    entry = view.get(Key("RoutingLag", route.service.key.namespace, lag_name(name)))
    if not entry:
        return []
    from lastcall.model.measured_lag import LagMeasurement

    return list(map(LagMeasurement.model_validate, entry.spec.get("measurements", ())))
