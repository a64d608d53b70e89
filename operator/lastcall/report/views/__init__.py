"""One module per kind of result, each of which turns it into the View that the formats draw."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from lastcall.model.audit import AuditedWorkload
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError

# An audit for the terminal needs no view, and should not wait for one's import.
if TYPE_CHECKING:
    from lastcall.model.results import Result
    from lastcall.report.view import Comparison, View


def view_of(result: Result) -> View:
    view: View = import_module(f"{__name__}.{result.kind}").view(result)
    return view


def views_of(results: Sequence[Result]) -> list[View]:
    """The views of results that are reported together. A drill's alerts point at the audited manifest."""
    views = [view_of(result) for result in results]
    audited = [workload for result in results if result.kind == "audit" for workload in result.workloads]
    for result, view in zip(results, views, strict=True):
        if result.kind == "drill":
            view.manifest = _manifest_of(result.target, audited)
    return views


def _manifest_of(target: WorkloadRef, audited: list[AuditedWorkload]) -> AuditedWorkload | None:
    from lastcall.report.view import STDIN

    named = [each for each in audited if (each.kind, each.name) == (target.kind, target.name)]
    # CI applies manifests to a namespace of its own, so the namespace only breaks a tie.
    named = [each for each in named if each.namespace == target.namespace] or named
    places = {(each.file, each.line) for each in named}
    return named[0] if len(places) == 1 and named[0].file not in (None, *STDIN) else None


def comparison_of(first: Result, second: Result) -> Comparison:
    from lastcall.report.view import Comparison

    kinds = [_comparable_kind(first), _comparable_kind(second)]
    if "prove" in kinds or "proofs" in kinds:
        raise InputError("a prove result already shows before and after: give it alone")
    if kinds[0] != kinds[1]:
        raise InputError(f"a {kinds[0]} result cannot be compared with a {kinds[1]} result")
    return Comparison.of(view_of(first), view_of(second))


def _comparable_kind(result: Result) -> str:
    return "calibration" if result.kind == "drill" and result.routing_lag_seconds is not None else result.kind
