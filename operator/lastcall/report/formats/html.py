"""One self-contained page."""

from typing import TYPE_CHECKING

from lastcall.report.pages import fill
from lastcall.report.pages.figure import figures
from lastcall.report.pages.workloads import audit_page
from lastcall.report.views import comparison_of, view_of
from lastcall.report.views.audit_changes import CHANGE_NAMES, changes_between

if TYPE_CHECKING:
    from lastcall.model.results import Result

MOST_LISTED = 200
"""Of each kind of change, for each team."""


def render(result: Result) -> str:
    if result.kind == "audit":
        return audit_page(result)
    view = view_of(result)
    if view.rounds or view.parts:
        panels = [(part, figures([each.view for each in part.rounds])) for part in view.parts or [view]]
        return fill("prove", title=view.title, time=view.time, whole=view, panels=panels)
    return fill(
        "run", title=view.title, time=view.time, comparison=None, panels=[("", view, *figures([view]))]
    )


def compare(before: Result, after: Result) -> str:
    if before.kind == "audit" and after.kind == "audit":
        changes = changes_between(before, after)
        return fill(
            "changes", title=changes.title, time=None, changes=changes, names=CHANGE_NAMES, most=MOST_LISTED
        )
    comparison = comparison_of(before, after)
    views = list(comparison.sides.values())
    panels = list(zip(comparison.sides, views, figures(views), strict=True))
    return fill("run", title=comparison.title, time=None, comparison=comparison, panels=panels)
