"""A run of `lastcall prove`."""

from dataclasses import dataclass, field
from itertools import chain, repeat

from lastcall.model.drill import DrillResult
from lastcall.model.plural import count
from lastcall.model.prove import PatchPart, ProveResult
from lastcall.report.view import Issue, View
from lastcall.report.views import drill
from lastcall.report.words import moment, seconds

NOT_APPLIED = "Only a copy was patched. The live workload is unchanged."


@dataclass
class Round:
    number: int
    title: str
    view: View

    @property
    def causes(self) -> str:
        return ", ".join(dict.fromkeys(issue.rule for issue in self.view.faults))


@dataclass
class ProveView(View):
    rounds: list[Round] = field(default_factory=list)
    compared: dict[str, Round] = field(default_factory=dict)
    """The round before the patch and, if there is a patch, the last one with it."""
    patch_title: str = ""
    changes: list[Issue] = field(default_factory=list)
    """The parts of the patch: `fix` says what each changes, and `message` what that gained."""
    how_to_apply: str = ""
    command: str = ""
    code_fixes: list[Issue] = field(default_factory=list)


def view(result: ProveResult) -> ProveView:
    subject = str(result.target)
    rounds = rounds_of(result.round_titles, result.rounds)
    compared = {"Before": rounds[0]} if rounds else {}
    after = None
    if result.after is not None and 0 <= result.after < len(rounds):
        compared["After"], after = rounds[result.after], result.rounds[result.after]
    changes = [_change(part, subject) for part in result.changes]
    message = "lastcall found no change to the manifest that fixes this."
    fails = result.verdict == "fail"
    code_fixes = [
        Issue("needs-code-change", "error" if fails else "warning", subject, message, fix, fails, key=fix)
        for fix in result.code_fixes
    ]
    return ProveView(
        kind="prove",
        title=f"Proof for {subject}",
        verdict=result.verdict,
        headline=_headline(result, after),
        subjects=[subject],
        reasons=[*result.reasons, *([NOT_APPLIED] if result.patch else [])],
        issues=[*code_fixes, *changes],
        facts={
            "Rounds": f"{len(rounds)} on a private copy, in {seconds(result.duration)}",
            "Started": moment(result.started_at),
        },
        notes=list(dict.fromkeys(chain(result.notes, *(each.view.notes for each in compared.values())))),
        time=result.started_at,
        rounds=rounds,
        compared=compared,
        patch_title="The proven patch"
        if result.verdict == "pass"
        else "The patch so far, which is not proven",
        changes=changes,
        how_to_apply=_how_to_apply(result),
        command="" if result.written else result.command or "",
        code_fixes=code_fixes,
    )


def rounds_of(titles: list[str], drills: list[DrillResult]) -> list[Round]:
    titled = zip(chain(titles, repeat("")), drills, strict=False)
    return [Round(number, title, drill.view(result)) for number, (title, result) in enumerate(titled, 1)]


def _headline(result: ProveResult, after: DrillResult | None) -> str:
    if not result.rounds:
        return "No round was run"
    before = _drops(result.rounds[0])
    if result.verdict == "pass" and not result.patch:
        return f"No change is needed: {before}"
    lead = {"pass": "Proven with a patch", "fail": "No patch passed", "inconclusive": "Not proven"}[
        result.verdict
    ]
    return f"{lead}: {before} before, {_drops(after)} after" if after else f"{lead}: {before} as it is"


def _drops(result: DrillResult) -> str:
    if not result.requests:
        return f"a {result.verdict} without load" if result.verdict != "inconclusive" else "nothing measured"
    return f"{result.dropped:,} of {result.requests:,} dropped"


def _change(part: PatchPart, subject: str) -> Issue:
    """A warning even on a pass, since the workload has the fault until the patch is applied."""
    where = f" in container {part.container}" if part.container else ""
    removed = part.drops_removed or 0
    gain = f", and removed {count(removed, 'drop')}" if removed > 0 else ""
    message = f"This change addresses {part.cause}{where}{gain}. {part.note or ''}".rstrip()
    return Issue(
        part.cause, "warning", subject, message, part.summary, False, key=part.summary, code=part.snippet
    )


def _how_to_apply(result: ProveResult) -> str:
    if result.written:
        return f"It was written to {', '.join(result.written)}."
    if result.owner:
        return f"Make the change in {result.owner}, which would undo this command:"
    return "To apply it:" if result.command else ""
