"""Kustomize's patches are not applied, so no finding or fix may rest on a field that one changes."""

from collections.abc import Iterator
from dataclasses import replace

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import Rule
from lastcall.objects.inventory import Entry
from lastcall.objects.workload import Workload


def allow_for_overlays(
    workload: Workload, rule: Rule, reports: list[Problem | Doubt]
) -> list[Problem | Doubt]:
    for entry, field in _grounds(workload, rule, reports):
        if overlay := _overlay_of(entry, field):
            return [Doubt(f"an overlay changes {field}; audit what `kustomize build {overlay}` prints")]
    return [
        replace(report, safe=False) if isinstance(report, Problem) and _is_overridden(report) else report
        for report in reports
    ]


def _grounds(
    workload: Workload, rule: Rule, reports: list[Problem | Doubt]
) -> Iterator[tuple[Entry, str | int]]:
    """The fields that the reports rest on, each with the object that holds it."""
    own = (workload.entry, workload.template.entry)
    for field in rule.fields:
        yield from ((entry, field) for entry in own)
    if "replicas" in rule.fields and workload.replicas and (scaler := workload.replicas.autoscaler):
        yield from ((scaler, field) for field in ("minReplicas", "minReplicaCount"))
    for report in reports:
        if isinstance(report, Problem) and report.place.entry not in own:
            yield report.place.entry, report.place.path[-1]


def _is_overridden(problem: Problem) -> bool:
    """An overlay would undo part of the fix, as in a new sleep without its longer grace period."""
    return any(_overlay_of(problem.place.entry, edit.path[-1]) for edit in problem.edits)


def _overlay_of(entry: Entry, field: str | int) -> str | None:
    return entry.origin.overlaid.get(str(field)) if entry.origin else None
