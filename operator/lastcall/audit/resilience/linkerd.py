"""Linkerd's annotations and ServiceProfiles."""

from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience.gateway_api import http_rules, methods
from lastcall.audit.resilience_settings import (
    Breaker,
    ResilienceSetting,
    Retry,
    Timeout,
    repeats_writes,
    timed,
)
from lastcall.objects.fields.paths import dig, duration, number
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.workload import Workload

_ACCRUAL = "balancer.linkerd.io/failure-accrual"
_RETRY = "retry.linkerd.io/"
_TIMEOUT = "timeout.linkerd.io/request"


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    for route in workload.routes:
        service = route.service
        profile = next(iter(workload.view.pointing_at(service.key, "ServiceProfile")), None)
        if profile:
            yield from _service_profile(profile)
        if _ACCRUAL in service.annotations:
            yield _breaker(workload, service, profile)
        yield from _annotated(service, [], _ignored_when(service, profile))
    for place, rule in http_rules(workload):
        yield from _annotated(place.entry, methods(rule), None)


def _ignored_when(service: Entry, profile: Entry | None) -> str | None:
    """What makes Linkerd ignore a Service's retry and timeout annotations."""
    if profile:
        return f"while {profile} exists"
    return "on a headless Service" if service.spec.get("clusterIP") == "None" else None


def _breaker(workload: Workload, service: Entry, profile: Entry | None) -> Breaker:
    notes, place = service.annotations, Place(service, ("metadata", "annotations"))

    def setting(name: str, default: int) -> Setting:
        key = f"{_ACCRUAL}-consecutive-{name}"
        return Setting(name, duration(notes.get(key, default)), place.at(key), key not in notes)

    if notes[_ACCRUAL] != "consecutive":
        return Breaker(place.at(_ACCRUAL))
    shortest, longest = setting("min-penalty", 1), setting("max-penalty", 60)
    breaker = Breaker(place.at(_ACCRUAL), setting("max-failures", 7), shortest, can_trip=profile is None)
    if profile:
        message = f"Linkerd ignores the breaker while {profile} exists."
        breaker.flaws.append(Problem(breaker.place, message, "Replace the ServiceProfile with HTTPRoutes."))
    if shortest.value is not None and longest.value is not None and not 0 < shortest.value <= longest.value:
        message = "min-penalty must be above 0 and not above max-penalty, or the breaker is invalid."
        breaker.flaws.append(Problem(shortest.place, message, "Correct the penalties."))
    if workload.replicas and workload.replicas.most == 1 and not profile and workload.sole_routes:
        message = (
            "With one replica there is no pod to fall back on: while the breaker is open, every call fails."
        )
        breaker.flaws.append(Problem(breaker.place, message, "Run at least 2 replicas.", "info"))
    return breaker


def _annotated(
    entry: Entry, route_methods: list[str | None], ignored: str | None
) -> Iterator[ResilienceSetting]:
    notes, place = entry.annotations, Place(entry, ("metadata", "annotations"))
    overall = timed("the request timeout", notes.get(_TIMEOUT), place.at(_TIMEOUT))
    if overall and not ignored:
        yield Timeout(overall.place, str(entry), overall)
    first = next((name for name in notes if name.startswith(_RETRY)), None)
    if first is None:
        return
    has_conditions = f"{_RETRY}http" in notes or f"{_RETRY}grpc" in notes
    retries = number(notes.get(f"{_RETRY}limit", 1)) if has_conditions and not ignored else 0
    tries = None if retries is None else retries + 1
    retry = Retry(
        place.at(first),
        f"Linkerd on {entry}",
        "mesh",
        Setting("the retry limit", tries, place.at(f"{_RETRY}limit")),
        timed("the retry timeout", notes.get(f"{_RETRY}timeout"), place.at(f"{_RETRY}timeout")),
        overall,
        repeats_writes=repeats_writes(f"{_RETRY}http" in notes, route_methods),
    )
    if ignored:
        fix = "Set them on an HTTPRoute of a Service that has a cluster IP and no ServiceProfile."
        retry.flaws.append(Problem(retry.place, f"Linkerd ignores retry annotations {ignored}.", fix))
    yield retry


def _service_profile(profile: Entry) -> Iterator[ResilienceSetting]:
    for index, route in enumerate(profile.spec.get("routes", ())):
        place = Place(profile, ("spec", "routes", index))
        if limit := timed("timeout", route.get("timeout"), place.at("timeout")):
            yield Timeout(limit.place, str(profile), limit)
        if route.get("isRetryable"):
            at = place.at("isRetryable")
            writes = repeats_writes(True, [dig(route, "condition", "method")])
            yield Retry(
                at, str(profile), "mesh", Setting("the retry budget", None, at), repeats_writes=writes
            )
