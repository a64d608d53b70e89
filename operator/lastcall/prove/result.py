"""Turn a finished search into the result of `lastcall prove`. Pure."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from lastcall.audit import patches
from lastcall.audit.fingerprint import fingerprint
from lastcall.audit.redaction import redacted
from lastcall.model.audit import Finding
from lastcall.model.base import KubeObject, Verdict, WorkloadRef
from lastcall.model.plural import count
from lastcall.model.prove import PatchPart, ProveResult
from lastcall.objects.fields.values import differences
from lastcall.objects.inventory.index import Entry, Key
from lastcall.prove.arm import Arm, Fault, Round, dropped_by, failing, is_amiss
from lastcall.prove.changes import without
from lastcall.prove.search import Search
from lastcall.prove.suggestions import IN_THE_SERVER, OUTSIDE_THE_MANIFEST, server_of

REPEATS_COMMAND = (
    "The patch repeats a container's own command or variable, which may hold secrets. Reports show those "
    "words as …, and only the JSON's `patch` and stderr have them."
)
UNKNOWN_SERVER = (
    "lastcall did not recognise the server, so it tried none of its settings or stop signals. The server's "
    "manual may name one. If only the image names the server, repeat its `command` in the manifest."
)


def build_result(
    search: Search,
    entry: Entry,
    started_at: datetime,
    findings: Sequence[Finding] = (),
    stopped: Sequence[str] = (),
) -> ProveResult:
    """`findings` are the audit's, of the workload as it is. `stopped` says why the search did not end."""
    arm = search.arm(search.changes)
    patch = patches.as_patch(differences(search.original, arm.workload))
    is_private = redacted(patch, search.original) != patch
    verdict, reasons = ("inconclusive", [*stopped]) if stopped else _verdict(search, arm)
    unmended = arm.faults if verdict == "fail" else []
    before, after = _typical(search.control), _typical(arm) if patch else None
    refusals = _refusals(search)
    notes = [REPEATS_COMMAND] * is_private
    if any(
        cause.cause in IN_THE_SERVER and not server_of(result, cause.container)
        for cause, result, _ in unmended
    ):
        notes.append(UNKNOWN_SERVER)
    return ProveResult(
        verdict=verdict,
        reasons=reasons + ([*refusals.values()] if verdict == "inconclusive" else []),
        target=WorkloadRef(**entry.key._asdict()),
        started_at=started_at,
        duration=round((datetime.now(UTC) - started_at).total_seconds(), 1),
        rounds=[each.result for each in search.rounds],
        round_titles=[each.title for each in search.rounds],
        before=before.number - 1 if before else 0,
        after=after.number - 1 if after else None,
        patch=patch,
        fingerprint=fingerprint(search.original),
        changes=list(_parts(search, before, after)) if before and after else [],
        command=None if is_private else patch_command(entry.key, patch),
        owner=patches.owner(entry),
        code_fixes=[
            *dict.fromkeys(fix for fault in unmended for fix in _code_fixes(fault, findings, refusals))
        ],
        notes=notes,
    )


def patch_command(key: Key, patch: KubeObject) -> str | None:
    return patches.patch_command(key, patch) if patch and key.kind != "Rollout" else None


def _typical(arm: Arm) -> Round | None:
    """The round that shows the most of what the arm showed."""

    def weight(each: Round) -> tuple[int, bool, bool]:
        repeats = sum(each in fault.rounds for fault in arm.faults)
        return repeats, is_amiss(each.result), each.result.verdict == "pass"

    return max(arm.rounds, key=weight, default=None)


def _verdict(search: Search, arm: Arm) -> tuple[Verdict, list[str]]:
    how = f"With {count(len(search.changes), 'change')}" if search.changes else "As it is"
    if sleep := search.missing_sleep:
        return "inconclusive", [
            "A copy passed, but its pods stop while the live routes would still send them requests.",
            f"This change could not be made or proven: {sleep.summary}. {sleep.note}",
        ]
    if faults := arm.faults:
        failed = f"{len(faults[0].rounds)} of {len(arm.telling)} copies failed"
        return "fail", [f"{how}, {failed}. lastcall has no more changes to try.", *faults[0].result.reasons]
    # With no patch, a drop in any copy may be the workload's own.
    strays = [each for each in (arm.rounds if search.changes else search.rounds) if _is_stray(each, arm)]
    if strays:
        which = f"Round {strays[0].number}" if len(strays) == 1 else _list_of(strays)
        return "inconclusive", [
            f"{which} went wrong in a way that the other copies did not repeat, so no change is credited "
            "with mending it. If it comes only at times, --repeat gives each copy more chances to show it.",
            *strays[0].result.reasons,
        ]
    if arm.is_clean:
        control = search.control
        failed = f" {len(control.faults[0].rounds)} unchanged copies failed." if control.faults else ""
        return "pass", [f"{how}, {len(arm.telling)} copies passed.{failed}"]
    undecided = next(each.result for each in reversed(arm.rounds) if each.result.verdict != "pass")
    return "inconclusive", [f"{how}, the copies neither passed nor failed.", *undecided.reasons]


def _is_stray(each: Round, chosen: Arm) -> bool:
    return is_amiss(each.result) and (each in chosen.rounds or not failing(each.result))


def _list_of(rounds: list[Round]) -> str:
    return f"Rounds {', '.join(str(each.number) for each in rounds[:-1])} and {rounds[-1].number}"


def _refusals(search: Search) -> dict[str, str]:
    """Why the guard kept a change from being tried, by the cause that it was for."""
    return {
        change.cause: f"{change.summary}, but only once this is settled: in the real workload, {reason}."
        for change, reason in search.refused.items()
    }


def _code_fixes(fault: Fault, findings: Sequence[Finding], refusals: dict[str, str]) -> list[str]:
    """The file and line that the audit blames, or what the guard objects to, or else the drill's advice."""
    cause = fault.cause
    known = [
        each
        for each in findings
        if each.rule in OUTSIDE_THE_MANIFEST and each.severity != "info"
        if cause.cause in IN_THE_SERVER and cause.container in (None, each.container)
    ]
    return [f"{_place(each)}: {each.message} {each.fix}" for each in known] or [
        refusals.get(cause.cause, cause.fix)
    ]


def _place(finding: Finding) -> str:
    if finding.file:
        return f"{finding.file}:{finding.line}" if finding.line else finding.file
    return f"{finding.object or finding.workload}, {finding.field}"


def _parts(search: Search, before: Round, after: Round) -> Iterator[PatchPart]:
    changes, original = search.changes, search.original
    # Each field of the patch belongs to the last change that touched it.
    owners = dict.fromkeys((path for path, _ in differences(original, search.workload(changes))), changes[-1])
    for index, change in enumerate(changes):
        touched = differences(search.workload(changes[:index]), search.workload(changes[: index + 1]))
        owners |= {path: change for path, _ in touched if path in owners}
    edits, counted = list(differences(original, search.workload(changes))), set()
    for change in changes:
        patch = patches.as_patch((path, value) for path, value in edits if owners[path] == change)
        removed = dropped_by(change.cause, before.result) - dropped_by(change.cause, after.result)
        lacking = search.arm(without(changes, change))
        failed = {each.number - 1 for fault in lacking.faults for each in fault.rounds}
        yield PatchPart(
            summary=change.summary,
            cause=change.cause,
            container=change.container,
            snippet="\n".join(patches.block_lines(redacted(patch, original))),
            drops_removed=0 if change.cause in counted else max(0, removed),
            failed_without=sorted(failed),
            note=change.note,
        )
        counted.add(change.cause)
