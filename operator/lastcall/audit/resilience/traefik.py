"""Traefik's Middlewares, on IngressRoutes, Ingresses and HTTPRoutes."""

import re
from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.resilience.gateway_api import http_rules
from lastcall.audit.resilience_settings import Breaker, ResilienceSetting, Retry
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig, duration
from lastcall.objects.inventory.index import Key
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.inventory.references import referent
from lastcall.objects.workload import Workload

_ANNOTATION = "traefik.ingress.kubernetes.io/router.middlewares"
_RATIO_ABOVE = re.compile(r"\s*NetworkErrorRatio\(\)\s*(>=?)\s*(\d*\.?\d+)\s*")


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    waiting, seen = list(_attached(workload)), set()
    for key in waiting:
        if key in seen:
            continue
        seen.add(key)
        entry = workload.view.get(key)
        if entry is None:
            yield Doubt(f"Middleware {key.name} was not read")
            continue
        chain = dig(entry.spec, "chain", "middlewares") or ()
        waiting += (referent(each, "Middleware", key.namespace) for each in chain)
        if "circuitBreaker" in entry.spec:
            yield _breaker(entry.spec["circuitBreaker"], Place(entry, ("spec", "circuitBreaker")))
        if "retry" in entry.spec:
            yield _retry(entry.spec["retry"], Place(entry, ("spec", "retry")))


def _attached(workload: Workload) -> Iterator[Key]:
    for route in workload.routes:
        for front in route.fronts:
            namespace = front.key.namespace
            for name in filter(None, front.annotations.get(_ANNOTATION, "").replace(" ", "").split(",")):
                yield _annotated_key(workload, name.removesuffix("@kubernetescrd"), namespace)
            for rule in front.spec.get("routes", ()):
                if route.service.key in (
                    referent(each, "Service", namespace) for each in rule.get("services", ())
                ):
                    yield from (
                        referent(each, "Middleware", namespace) for each in rule.get("middlewares", ())
                    )
    for place, rule in http_rules(workload):
        for extension in (each.get("extensionRef", {}) for each in rule.get("filters", ())):
            if extension.get("kind") == "Middleware":
                yield referent(extension, "Middleware", place.entry.key.namespace)


def _annotated_key(workload: Workload, name: str, namespace: str) -> Key:
    """`NAMESPACE-NAME`, where both parts may hold dashes."""
    splits = (Key("Middleware", name[: dash.start()], name[dash.end() :]) for dash in re.finditer("-", name))
    return next(filter(workload.view.get, splits), Key("Middleware", namespace, name))


def _breaker(settings: KubeObject, place: Place) -> Breaker:
    name = "fallbackDuration"
    fallback = Setting(name, duration(settings.get(name, "10s")), place.at(name), name not in settings)
    breaker = Breaker(place, open_seconds=fallback)
    expression = settings.get("expression", "")
    ratio = _RATIO_ABOVE.fullmatch(expression)
    if not expression or (ratio and (float(ratio[2]) > 1 or (float(ratio[2]) == 1 and ratio[1] == ">"))):
        breaker.can_trip = False
        message = "The expression can never be true, so the breaker never opens. A ratio is at most 1."
        breaker.flaws.append(Problem(place.at("expression"), message, "Try NetworkErrorRatio() > 0.5."))
    return breaker


def _retry(settings: KubeObject, place: Place) -> Retry:
    attempts = settings.get("attempts", 0)
    waits = bool(duration(settings.get("initialInterval", 0)))
    retry = Retry(
        place,
        str(place.entry),
        "edge",
        Setting("attempts", attempts, place.at("attempts")),
        backoff=waits,
        jitter=waits,
        delay_hint="initialInterval",
        repeats_writes="surely" if settings.get("retryNonIdempotentMethod") else "no",
    )
    if attempts <= 1:
        message = f"attempts counts the first try too, so {attempts} retries nothing."
        retry.flaws.append(Problem(retry.attempts.place, message, "Set attempts to 2 or more."))
    if settings.get("disableRetryOnNetworkError") and not settings.get("status"):
        message = "With network errors excluded and no status listed, nothing is left to retry."
        retry.flaws.append(
            Problem(place.at("disableRetryOnNetworkError"), message, "List a status, or remove this.")
        )
    return retry
