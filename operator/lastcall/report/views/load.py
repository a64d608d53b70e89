"""A load run."""

from lastcall.model.drill import LoadResult
from lastcall.report.view import View
from lastcall.report.views import traffic


def view(result: LoadResult) -> View:
    headline = traffic.headline(result)
    return View(
        kind="load",
        title=f"Load on {result.url}",
        verdict=result.verdict,
        headline=headline,
        subjects=[result.url],
        reasons=[reason for reason in result.reasons if not headline.startswith(reason)],
        facts=traffic.facts(result),
        time=result.started_at,
        timeline=traffic.timeline(result) if result.requests else None,
    )
