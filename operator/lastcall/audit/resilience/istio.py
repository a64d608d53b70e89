"""Istio's DestinationRules and VirtualServices."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from lastcall.audit import envoy
from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import (
    Breaker,
    ResilienceSetting,
    Retry,
    Timeout,
    repeats_writes,
    timed,
)
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Entry, Key, View
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.inventory.references import ANY_NAME, service_for_host
from lastcall.objects.workload import Workload

_ERRORS = "consecutive5xxErrors"
_FEW_PODS = 3


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    view, labels = workload.view, workload.template.entry.pod_labels
    for route in workload.routes:
        service = route.service.key
        foreign_subsets = set()
        for rule in _destination_rules(view, service):
            yield from _breakers(workload, Place(rule, ("spec",)))
            for index, subset in enumerate(rule.spec.get("subsets", ())):
                if subset.get("labels", {}).items() <= labels.items():
                    yield from _breakers(workload, Place(rule, ("spec", "subsets", index)))
                else:
                    foreign_subsets.add(subset.get("name", ""))
        for virtual in view.pointing_at(service, "VirtualService"):
            for index, subset_name in _destinations(virtual).get(service, ()):
                if subset_name not in foreign_subsets:
                    yield from _route(virtual, index)


def _destination_rules(view: View, service: Key) -> list[Entry]:
    """Only those of the most specific host apply."""
    for host in (service, service._replace(name=ANY_NAME), Key("Service", ANY_NAME, ANY_NAME)):
        if rules := view.pointing_at(host, "DestinationRule"):
            return rules
    return []


@lru_cache(maxsize=64)
def _destinations(virtual: Entry) -> dict[Key, list[tuple[int, str | None]]]:
    """The routes and subsets that lead to each Service. One VirtualService can serve thousands."""
    found: dict[Key, list[tuple[int, str | None]]] = {}
    for index, http in enumerate(virtual.spec.get("http", ())):
        for destination in (each.get("destination", {}) for each in http.get("route", ())):
            service = service_for_host(destination.get("host", ""), virtual.key.namespace)
            found.setdefault(service, []).append((index, destination.get("subset")))
    return found


def _breakers(workload: Workload, holder: Place) -> Iterator[Breaker]:
    top = holder.at("trafficPolicy")
    ports = dig(top.entry.obj, *top.path, "portLevelSettings") or ()
    for place in (top, *(top.at("portLevelSettings", index) for index in range(len(ports)))):
        policy = dig(place.entry.obj, *place.path) or {}
        if (settings := policy.get("outlierDetection")) is not None:
            yield _outlier_detection(workload, settings, place.at("outlierDetection"))
        elif any(limit for limits in policy.get("connectionPool", {}).values() for limit in limits.values()):
            yield Breaker(place.at("connectionPool"))


def _outlier_detection(workload: Workload, settings: KubeObject, place: Place) -> Breaker:
    breaker = envoy.outlier_detection(settings, place, _ERRORS)
    if ignored := settings.get("consecutiveErrors"):
        message = "Istio no longer reads consecutiveErrors, so this count has no effect."
        fix = f"Use {_ERRORS} or consecutiveGatewayErrors."
        harmless = ignored == settings.get(_ERRORS, 5)
        breaker.flaws.append(
            Problem(place.at("consecutiveErrors"), message, fix, "info" if harmless else None)
        )
    threshold = breaker.failure_threshold
    # Istio turns off Envoy's panic mode, which would send requests to ejected pods.
    ejects_all = settings.get("maxEjectionPercent") == 100 and not settings.get("minHealthPercent")
    if threshold and threshold.value == 1 and ejects_all and _has_few_pods(workload):
        breaker.flaws.append(
            Problem(
                place.at("maxEjectionPercent"),
                "One error ejects a pod, and every pod may be ejected. With so few replicas, a few failed "
                "requests make all calls fail until the ejection ends.",
                f"Raise {threshold.name}, or lower maxEjectionPercent.",
            )
        )
    return breaker


def _has_few_pods(workload: Workload) -> bool:
    """With those of the other workloads behind its Services."""
    others = (other for route in workload.routes for other in workload.view.others_selected(route.service))
    replicas = [workload.replicas_of(entry) for entry in {workload.entry, *islice(others, 2 * _FEW_PODS)}]
    return None not in replicas and 0 < sum(each.fewest for each in replicas if each) <= _FEW_PODS


def _route(virtual: Entry, index: int) -> Iterator[ResilienceSetting]:
    http, place = virtual.spec["http"][index], Place(virtual, ("spec", "http", index))
    overall = timed("timeout", http.get("timeout"), place.at("timeout"))
    settings, at = http.get("retries"), place.at("retries")
    attempts = dig(settings, "attempts") or 0
    per_try = timed("perTryTimeout", dig(settings, "perTryTimeout"), at.at("perTryTimeout"))
    yield Timeout(place.at("timeout"), str(virtual), overall or (per_try if attempts else None))
    if settings is None:
        return
    conditions = [each.strip() for each in str(settings.get("retryOn", "")).split(",") if each.strip()]
    methods = [next(iter(match.get("method", {}).values()), None) for match in http.get("match", ())]
    retry = Retry(
        at,
        str(virtual),
        # A request meets a gateway's VirtualService or a sidecar's, never both.
        "mesh",
        Setting("attempts", attempts + 1, at.at("attempts")),
        per_try,
        overall,
        backoff=True,
        jitter=True,
        repeats_writes=repeats_writes(envoy.retries_after_sending(conditions), methods),
    )
    if attempts and "fault" in http:
        message = "Istio turns off retries and timeouts on a route that injects faults."
        retry.flaws.append(
            Problem(place.at("fault"), message, "Remove the fault, or move it to a route of its own.")
        )
    elif attempts:
        retry.flaws += envoy.missed_connect_failures(conditions, at.at("retryOn"))
    else:
        retry.flaws.append(
            Problem(
                at,
                "Without attempts above 0 all retries are off, even Istio's own for refused connections.",
                "Set attempts, or remove the retries block to get the default.",
                "info" if settings == {"attempts": 0} else None,
            )
        )
    yield retry
