"""Envoy Gateway's BackendTrafficPolicies."""

from collections.abc import Iterator

from lastcall.audit import envoy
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
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.inventory.references import ANY_NAME, referent
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.workload import Workload

_KIND = "BackendTrafficPolicy"


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    for place, rule in http_rules(workload):
        taken: set[str] = set()
        for policy in _policies(workload, place.entry, rule):
            spec = {name: value for name, value in policy.spec.items() if name not in taken}
            taken |= spec.keys()
            yield from _settings(spec, Place(policy, ("spec",)), rule)


def _policies(workload: Workload, route: Entry, rule: KubeObject) -> list[Entry]:
    """A route's policy replaces its Gateway's, unless it asks to be merged with it."""
    view = workload.view
    own = [
        policy
        for policy in view.pointing_at(route.key, _KIND)
        for target in (policy.spec.get("targetRef", {}), *policy.spec.get("targetRefs", ()))
        if target.get("name") == route.key.name and target.get("sectionName") in (None, rule.get("name"))
    ] + [
        policy
        for policy in view.pointing_at(route.key._replace(name=ANY_NAME), _KIND)
        for selector in policy.spec.get("targetSelectors", ())
        if selector.get("kind") == "HTTPRoute" and matches(selector, route.labels)
    ]
    if own and "mergeType" not in own[0].spec:
        return own[:1]
    parents = (
        referent(parent, "Gateway", route.key.namespace) for parent in route.spec.get("parentRefs", ())
    )
    return own[:1] + [policy for parent in parents for policy in view.pointing_at(parent, _KIND)][:1]


def _settings(spec: KubeObject, place: Place, rule: KubeObject) -> Iterator[ResilienceSetting]:
    if (passive := dig(spec, "healthCheck", "passive")) is not None:
        yield envoy.outlier_detection(passive, place.at("healthCheck", "passive"), "consecutive5XxErrors")
    if (limits := spec.get("circuitBreaker")) is not None:
        at = place.at("circuitBreaker")
        flaws = []
        if limits.get("maxParallelRequests") == 0:
            message = "A limit of 0 keeps the breaker open: every request gets a 503."
            flaws.append(
                Problem(at.at("maxParallelRequests"), message, "Raise or remove the limit.", "error")
            )
        yield Breaker(at, flaws=flaws)
    at = place.at("timeout", "http", "requestTimeout")
    overall = timed("requestTimeout", dig(spec, "timeout", "http", "requestTimeout"), at)
    # What the route itself sets comes first.
    if overall and "timeouts" not in rule:
        yield Timeout(at, str(place.entry), overall)
    if "retry" in spec and "retry" not in rule:
        overall = timed("timeouts.request", dig(rule, "timeouts", "request"), at) or overall
        yield _retry(spec, place, rule, overall)


def _retry(spec: KubeObject, place: Place, rule: KubeObject, overall: Setting | None) -> Retry:
    settings, at = spec["retry"], place.at("retry")
    triggers = dig(settings, "retryOn", "triggers") or []
    codes = dig(settings, "retryOn", "httpStatusCodes")
    codes_count = not triggers or "retriable-status-codes" in triggers
    # With no codes of its own it retries a 503.
    on_reply = envoy.retries_after_sending(triggers) or codes_count
    retry = Retry(
        at,
        str(place.entry),
        "edge",
        Setting("numRetries", settings.get("numRetries", 2) + 1, at.at("numRetries")),
        timed("perRetry.timeout", dig(settings, "perRetry", "timeout"), at.at("perRetry", "timeout")),
        overall,
        backoff=True,
        jitter=True,
        repeats_writes=repeats_writes(on_reply, methods(rule)),
    )
    retry.flaws += envoy.missed_connect_failures(triggers, at.at("retryOn", "triggers"))
    if codes and not codes_count and "5xx" not in triggers:
        message = "httpStatusCodes is ignored without the trigger retriable-status-codes."
        retry.flaws.append(Problem(at.at("retryOn", "httpStatusCodes"), message, "Add that trigger."))
    if dig(spec, "circuitBreaker", "maxParallelRetries") == 0:
        limit = place.at("circuitBreaker", "maxParallelRetries")
        retry.flaws.append(
            Problem(limit, "A limit of 0 lets no retry through.", "Raise or remove the limit.")
        )
    return retry
