"""Turn a finished search into the result of `lastcall prove`. Pure."""

from datetime import UTC, datetime

from lastcall.audit import patches
from lastcall.audit.redaction import redacted
from lastcall.model.base import KubeObject, Verdict
from lastcall.model.drill import DrillResult
from lastcall.model.plural import count
from lastcall.model.prove import PatchPart, ProveResult
from lastcall.objects.inventory import Entry, Key
from lastcall.prove.changes import Change, merge_patch
from lastcall.prove.search import CLEAN_ROUNDS, Search
from lastcall.prove.suggestions import IN_THE_SERVER, open_causes, server_of

REPEATS_COMMAND = (
    "The patch repeats a container's own command or variable, which may hold secrets. Reports show those "
    "words as …, and only the JSON's `patch` and stderr have them."
)
UNKNOWN_SERVER = (
    "lastcall did not recognise the server, so it tried none of its settings or stop signals. The server's "
    "manual may name one. If only the image names the server, repeat its `command` in the manifest."
)


def build_result(search: Search, entry: Entry, started_at: datetime, *, interrupted: bool) -> ProveResult:
    patched = search.workload(search.changes)
    last = max(index for index, each in enumerate(search.rounds) if each.workload == patched)
    after = search.rounds[last].result
    patch = merge_patch(search.original, patched)
    is_private = redacted(patch, search.original) != patch
    verdict, reasons = _verdict(search, after, interrupted=interrupted)
    unmended = open_causes(after) if verdict == "fail" else []
    notes = [f"Not measured: {route}" for route in after.untested_routes] + [REPEATS_COMMAND] * is_private
    if any(cause.cause in IN_THE_SERVER and not server_of(after, cause.container) for cause in unmended):
        notes.append(UNKNOWN_SERVER)
    return ProveResult(
        verdict=verdict,
        reasons=reasons,
        target=after.target,
        started_at=started_at,
        duration=round((datetime.now(UTC) - started_at).total_seconds(), 1),
        rounds=[each.result for each in search.rounds],
        round_titles=[each.title for each in search.rounds],
        after=last if patch else None,
        patch=patch,
        changes=[_part(search, change) for change in search.changes],
        command=None if is_private else patch_command(entry.key, patch),
        owner=patches.owner(entry),
        code_fixes=[*dict.fromkeys(cause.fix for cause in unmended)],
        notes=notes,
    )


def patch_command(key: Key, patch: KubeObject) -> str | None:
    return patches.patch_command(key, patch) if patch and key.kind != "Rollout" else None


def _verdict(search: Search, after: DrillResult, *, interrupted: bool) -> tuple[Verdict, list[str]]:
    if interrupted:
        return "inconclusive", ["The search for a patch was interrupted."]
    how = f"With {count(len(search.changes), 'change')}" if search.changes else "As it is"
    if search.proven:
        return "pass", [f"{how}, a copy passed {CLEAN_ROUNDS} rounds."]
    if sleep := search.missing_sleep:
        return "inconclusive", [
            "A copy passed, but its pods stop while the live routes would still send them requests.",
            f"This change could not be made or proven: {sleep.summary}. {sleep.note}",
        ]
    results = search.results(search.changes)
    if failed := [each for each in results if each.verdict == "fail"]:
        return "fail", [
            f"{how}, a copy still fails. lastcall has no more changes to try.",
            *failed[-1].reasons,
        ]
    return "inconclusive", [f"{how}, a copy neither failed nor passed {CLEAN_ROUNDS} rounds.", *after.reasons]


def _part(search: Search, change: Change) -> PatchPart:
    without = search.workload(tuple(each for each in search.changes if each != change))
    patch = merge_patch(without, search.workload(search.changes))
    return PatchPart(
        summary=change.summary,
        cause=change.cause,
        container=change.container,
        snippet="\n".join(patches.block_lines(redacted(patch, search.original))),
        drops_removed=search.drops_removed(change),
        note=change.note,
    )
