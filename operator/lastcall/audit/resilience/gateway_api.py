"""Gateway API's HTTPRoutes."""

from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import ResilienceSetting, Retry, Timeout, repeats_writes, timed
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.inventory.references import referent
from lastcall.objects.workload import Workload


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    for place, rule in http_rules(workload):
        at = place.at("timeouts")
        overall, per_try = (
            timed(f"timeouts.{name}", dig(rule, "timeouts", name), at.at(name))
            for name in ("request", "backendRequest")
        )
        yield Timeout(at, str(place.entry), overall or per_try)
        if (settings := rule.get("retry")) is None:
            continue
        attempts = settings.get("attempts")
        retry = Retry(
            place.at("retry"),
            str(place.entry),
            "mesh" if dig(place.entry.spec, "parentRefs", 0, "kind") == "Service" else "edge",
            Setting("attempts", None if attempts is None else attempts + 1, place.at("retry", "attempts")),
            per_try,
            overall,
            backoff=True if "backoff" in settings else None,
            repeats_writes=repeats_writes(bool(settings.get("codes")), methods(rule)),
        )
        if attempts == 0 and settings.get("codes"):
            retry.flaws.append(
                Problem(retry.attempts.place, "With 0 attempts nothing is retried.", "Set attempts.")
            )
        yield retry


def http_rules(workload: Workload) -> Iterator[tuple[Place, KubeObject]]:
    """The rules that send requests to the workload."""
    for route in workload.routes:
        for entry in route.fronted_by("HTTPRoute"):
            for index, rule in enumerate(entry.spec.get("rules", ())):
                backends = (
                    referent(each, "Service", entry.key.namespace) for each in rule.get("backendRefs", ())
                )
                if route.service.key in backends:
                    yield Place(entry, ("spec", "rules", index)), rule


def methods(rule: KubeObject) -> list[str | None]:
    return [match.get("method") for match in rule.get("matches", ())]
