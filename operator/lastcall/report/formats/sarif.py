"""SARIF 2.1.0, within the limits of GitHub code scanning."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import orjson

from lastcall.audit.rules import RULES
from lastcall.drill.causes import CAUSES
from lastcall.report.view import Issue, alerts_of, worst_verdict
from lastcall.report.views import views_of
from lastcall.report.words import inert_json, printable

if TYPE_CHECKING:
    from lastcall.model.results import Result

MAX_RESULTS = 25_000  # GitHub rejects a run with more.
MAX_DESCRIPTION = 1024
EXPLAINED: dict[Any, Any] = {**RULES, **CAUSES}
LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def render(result: Result) -> str:
    return render_several([result])


def render_several(results: Sequence[Result]) -> str:
    """One run holds them all, since GitHub refuses several runs of one tool in a file."""
    views = views_of(results)
    alerts = alerts_of(views)
    notes = list(dict.fromkeys(note for view in views for note in view.notes))
    if len(alerts) > MAX_RESULTS:
        notes.append(f"Only {MAX_RESULTS:,} of {len(alerts):,} results are listed, the most severe.")
    alerts = alerts[:MAX_RESULTS]
    most_severe = {issue.rule: issue for issue in reversed(alerts)}
    run = {
        "tool": {
            "driver": {
                "name": "lastcall",
                "semanticVersion": version("lastcall"),
                "rules": [_rule(most_severe[name]) for name in sorted(most_severe)],
            }
        },
        "invocations": [
            {
                "executionSuccessful": all(view.verdict != "inconclusive" for view in views),
                "toolExecutionNotifications": [
                    {"level": "note", "message": _message(printable(note))} for note in notes
                ],
            }
        ],
        "results": [_result(issue) for issue in alerts],
        "properties": {
            "verdict": worst_verdict(views),
            "summary": printable("; ".join(view.headline for view in views)),
            "checks": [printable(f"{view.title}: {row}") for view in views for row in view.measurements],
        },
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return inert_json(orjson.dumps(log, option=orjson.OPT_INDENT_2).decode()) + "\n"


def _rule(issue: Issue) -> dict[str, Any]:
    name = printable(issue.rule)
    known = EXPLAINED.get(issue.rule)
    summary = known.summary if known else name
    explanation = known.explanation if known else printable(issue.fix) or name
    return {
        "id": name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": explanation.split("\n\n")[0][:MAX_DESCRIPTION]},
        "help": {"text": explanation, "markdown": explanation},
        "defaultConfiguration": {"level": LEVELS[issue.severity]},
        "properties": {"tags": ["reliability", "kubernetes"]},
    }


def _result(issue: Issue) -> dict[str, Any]:
    subject = printable(issue.subject)
    identity = sha256(ascii((issue.rule, issue.subject, issue.key)).encode()).hexdigest()[:32]
    # GitHub matches alerts by primaryLocationLineHash, which its upload action makes from a file's line.
    fingerprint = "lastcall/v1" if issue.file and issue.line else "primaryLocationLineHash"
    return {
        "ruleId": printable(issue.rule),
        "level": LEVELS[issue.severity],
        "message": _message(issue.text),
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": {"uri": _uri(issue)},
                    "region": {"startLine": max(issue.line or 1, 1)},
                },
                "logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}],
            }
        ],
        "partialFingerprints": {fingerprint: identity},
    }


def _message(text: str) -> dict[str, str]:
    """Break up `[words](target)`, which SARIF turns into a link even in plain text."""
    return {"text": text.replace("](", "] (")}


def _uri(issue: Issue) -> str:
    """GitHub rejects a result without a path, so an issue with no file gets a path made from its subject."""
    if not issue.file:
        return "lastcall/" + quote(printable(issue.subject).replace("://", "/").replace(" ", "/"))
    path = Path(issue.file)
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
