"""What Istio and Envoy Gateway share, since both configure Envoy."""

from collections.abc import Collection, Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import Breaker
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import duration
from lastcall.objects.inventory.places import Place, Setting

_COVER_CONNECT_FAILURES = {"connect-failure", "5xx", "gateway-error", "reset", "reset-before-request"}
_AFTER_SENDING = {"5xx", "gateway-error", "reset"}
_GATEWAY, _LOCAL = "consecutiveGatewayErrors", "consecutiveLocalOriginFailures"


def outlier_detection(settings: KubeObject, place: Place, errors_field: str) -> Breaker:
    split = settings.get("splitExternalLocalOriginErrors")
    counts = {
        errors_field: settings.get(errors_field, 5),
        _GATEWAY: settings.get(_GATEWAY, 0),
        _LOCAL: settings.get(_LOCAL, 5) if split else 0,
    }
    # The lowest count is reached first, and 0 turns one off.
    name = min((name for name in counts if counts[name]), key=lambda name: counts[name], default=None)
    ejection = "baseEjectionTime"
    breaker = Breaker(
        place,
        Setting(name, counts[name], place.at(name), name not in settings) if name else None,
        Setting(ejection, duration(settings.get(ejection, 30)), place.at(ejection), ejection not in settings),
        can_trip=name is not None,
    )
    breaker.flaws += _ignored_settings(settings, place, errors_field, counts)
    return breaker


def _ignored_settings(
    settings: KubeObject, place: Place, errors_field: str, counts: dict[str, int]
) -> Iterator[Problem]:
    if not any(counts.values()):
        message = "Every failure count is 0, so no pod is ever ejected."
        yield Problem(place.at(errors_field), message, f"Set {errors_field} to 5 or so.")
    if 0 < counts[errors_field] <= counts[_GATEWAY]:
        yield Problem(
            place.at(_GATEWAY),
            f"{_GATEWAY} does nothing: gateway errors also count as 5xx, and those eject a pod at "
            f"{counts[errors_field]}.",
            f"Make it lower than {errors_field}, or set that to 0.",
            "info" if counts[errors_field] == counts[_GATEWAY] else None,
        )
    if settings.get(_LOCAL) and not counts[_LOCAL]:
        message = f"{_LOCAL} is ignored without splitExternalLocalOriginErrors."
        yield Problem(place.at(_LOCAL), message, "Set splitExternalLocalOriginErrors: true.")


def retries_after_sending(conditions: Collection[str]) -> bool:
    return any(each in _AFTER_SENDING or each.isdecimal() for each in conditions)


def missed_connect_failures(conditions: Collection[str], place: Place) -> Iterator[Problem]:
    if conditions and _COVER_CONNECT_FAILURES.isdisjoint(conditions):
        yield Problem(
            place,
            "This list replaces the default one, so a connection that a stopping pod refuses is not retried.",
            "Add connect-failure and refused-stream.",
        )
