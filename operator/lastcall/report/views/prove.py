"""A run of `lastcall prove`."""

from itertools import chain, repeat

from lastcall.model.drill import DrillResult
from lastcall.model.plural import count
from lastcall.model.prove import PatchPart, ProveResult
from lastcall.report.view import Issue, Patch, Round, View
from lastcall.report.views import drill
from lastcall.report.words import moment, seconds

NOT_APPLIED = "Only copies were patched. The live workload is unchanged."


def view(result: ProveResult) -> View:
    subject = str(result.target)
    titled = zip(chain(result.round_titles, repeat("")), result.rounds, strict=False)
    rounds = [Round(number, title, drill.view(each)) for number, (title, each) in enumerate(titled, 1)]
    first = "Unchanged" if result.after is None else "Before"
    indexes = {
        label: index
        for label, index in ((first, result.before), ("After", result.after))
        if index is not None and 0 <= index < len(rounds)
    }
    compared = {label: rounds[index] for label, index in indexes.items()}
    changes = [_change(part, subject) for part in result.changes]
    message = "lastcall found no change to the manifest that fixes this."
    fails = result.verdict == "fail"
    code_fixes = [
        Issue("needs-code-change", "error" if fails else "warning", subject, message, fix, fails, key=fix)
        for fix in result.code_fixes
    ]
    # Each round has nearly the same notes, and those of the last one are true of the patch.
    drill_notes = [*compared.values()][-1].view.notes if compared else []
    return View(
        kind="prove",
        title=f"Proof for {subject}",
        verdict=result.verdict,
        headline=_headline(result, *(result.rounds[index] for index in indexes.values())),
        subjects=[subject],
        reasons=[*result.reasons, *([NOT_APPLIED] if result.patch else [])],
        issues=[*code_fixes, *changes],
        facts={
            "Rounds": f"{len(rounds)}, each on a private copy, in {seconds(result.duration)}",
            "Started": moment(result.started_at),
        },
        notes=list(dict.fromkeys([*result.notes, *drill_notes])),
        time=result.started_at,
        patch=_patch(result, changes) if changes else None,
        rounds=rounds,
        compared=compared,
    )


def _patch(result: ProveResult, changes: list[Issue]) -> Patch:
    title = "The proven patch" if result.verdict == "pass" else "The patch so far, which is not proven"
    return Patch(title, changes, _how_to_apply(result), "" if result.written else result.command or "")


def _headline(result: ProveResult, first: DrillResult | None = None, after: DrillResult | None = None) -> str:
    if not first:
        return "No round was run"
    before = _toll(first)
    if result.verdict == "pass" and not result.patch:
        return f"No change is needed: {before}"
    lead = {"pass": "Proven with a patch", "fail": "No patch passed", "inconclusive": "Not proven"}[
        result.verdict
    ]
    if after:
        return f"{lead}: {before} before, {_toll(after)} after"
    return f"{lead}: {before} as it is" if first.disrupted_at else f"{lead}: no copy was restarted"


def _toll(result: DrillResult) -> str:
    jobs = result.jobs
    harmed = result.dropped or (jobs and (jobs.lost or jobs.repeated))
    if result.verdict == "fail" and not harmed and (fault := result.main_cause):
        return f"{fault.cause} in {count(len(fault.pods), 'pod')}"
    parts = [f"{result.dropped:,} of {result.requests:,} dropped"] if result.requests else []
    if jobs and jobs.started:
        parts.append(f"{jobs.lost:,} of {count(jobs.started, 'job')} lost")
        parts += [f"{jobs.repeated:,} repeated"] if jobs.repeated else []
    if not parts:
        return f"a {result.verdict} without load" if result.verdict != "inconclusive" else "nothing measured"
    return " and ".join(parts)


def _change(part: PatchPart, subject: str) -> Issue:
    """A warning even on a pass, since the workload has the fault until the patch is applied."""
    where = f" in container {part.container}" if part.container else ""
    removed = part.drops_removed or 0
    gain = f", and removed {count(removed, 'drop')}" if removed > 0 else ""
    sentences = [f"This change addresses {part.cause}{where}{gain}."]
    if part.failed_without:
        *others, last = (str(index + 1) for index in part.failed_without)
        sentences.append(f"Without it, rounds {', '.join(others)} and {last} failed.")
    if not part.snippet:
        sentences.append("Its lines are those of the next change.")
    message = " ".join([*sentences, part.note or ""]).rstrip()
    return Issue(
        part.cause, "warning", subject, message, part.summary, False, key=part.summary, code=part.snippet
    )


def _how_to_apply(result: ProveResult) -> str:
    if result.written:
        return f"It was written to {', '.join(result.written)}."
    if result.owner:
        return f"Make the change in {result.owner}, which would undo this command:"
    return "To apply it:" if result.command else ""
