"""Write changes into the user's files, and move or undo those that would harm any overlay."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lastcall.audit.engine import summarize
from lastcall.audit.forks import in_forks
from lastcall.audit.profiles import audit_by
from lastcall.audit.safe_fixes import Policies, SafeFix, safe_fix
from lastcall.files.edit.editing import Change, Left, edit
from lastcall.files.edit.harm import built_workloads, harm_done, lost_seconds
from lastcall.files.edit.overlay_patch import new_patch
from lastcall.files.read.documents import Source
from lastcall.files.read.written import written_of
from lastcall.files.render.layers import Built, LayerId
from lastcall.files.render.manifests import Manifests, Unit
from lastcall.model.audit import WorkloadId
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.model.policy import Policy
from lastcall.objects.fields.paths import Path
from lastcall.objects.fields.values import NamedPath, child, differences
from lastcall.objects.inventory.index import Entry, Inventory

# A sleep in a base may call for a longer grace period in an overlay's patch.
_MOST_ROUNDS = 3
# A change that harms one overlay of a base moves to the other overlays' own patches.
_MOST_ATTEMPTS = 4
_GRACE = ("spec", "template", "spec", "terminationGracePeriodSeconds")


@dataclass
class Fixed:
    files: list[tuple[Source, Source]] = field(default_factory=list)
    """Each changed file, before and after."""
    made: int = 0
    left: list[Left] = field(default_factory=list)
    written: dict[str, list[str]] = field(default_factory=dict)
    """The files that each proven workload's patch went into."""


@dataclass
class _Attempt:
    after: Manifests
    sources: dict[str, Source] = field(default_factory=dict)
    findings: set[object] = field(default_factory=set)
    layers: set[LayerId] = field(default_factory=set)
    paths: set[NamedPath] = field(default_factory=set)
    proven: set[object] = field(default_factory=set)
    written: dict[str, list[str]] = field(default_factory=dict)
    refused: dict[Change, str] = field(default_factory=dict)


type Wanted = Callable[[list[Unit]], Iterable[tuple[Change, set[object]]]]
"""The changes that these units still lack, each with the findings that it fixes."""


def fix(manifests: Manifests, policies: Policies) -> Fixed:
    """Make the safe fixes."""
    built = _findings_of_overlays(manifests, policies)
    return write(manifests, lambda units: _safe_changes(manifests, units, policies, built), policies)


def _findings_of_overlays(manifests: Manifests, policies: Policies) -> dict[WorkloadId, set[object]]:
    """Each built workload's fixable findings, by their numbers in the audit, where overlays share one."""
    audits = (
        audit_by(inventory, entry, policies(inventory, entry))
        for inventory, entry in manifests.workloads()
        if isinstance(entry.origin, Built)
    )
    numbers = defaultdict[WorkloadId, set[object]](set)
    for number, finding in enumerate(summarize(audits).findings):
        for workload in finding.affects if finding.fixable else ():
            numbers[workload].add(number)
    return numbers


def write(manifests: Manifests, wanted: Wanted, policies: Policies) -> Fixed:
    """The files with the changes, not yet saved."""
    avoid: dict[LayerId, str] = {}
    for number in range(1, _MOST_ATTEMPTS + 2):
        attempt = _attempt(manifests, wanted, avoid)
        harmed = harm_done(manifests, attempt.after, attempt.paths, policies, attempt.proven)
        if not harmed:
            break
        # At last, leave every overlay as it is.
        suspects = harmed if number < _MOST_ATTEMPTS else dict.fromkeys(built_workloads(manifests), _UNSURE)
        for built, reason in suspects.items():
            patch = new_patch(manifests, built)
            ids = [layer.id for layer in built.layers] + ([patch.id] if patch else [])
            avoid |= {each: reason for each in ids if each in attempt.layers or suspects is not harmed}
    files = [(manifests.source(name), source) for name, source in attempt.sources.items()]
    return Fixed(files, len(attempt.findings), _left_to_the_user(manifests, attempt.refused), attempt.written)


_UNSURE = "no edit was found that suits every overlay"


def _attempt(manifests: Manifests, changes: Wanted, avoid: dict[LayerId, str]) -> _Attempt:
    attempt = _Attempt(manifests)
    for number in range(_MOST_ROUNDS):
        units = [unit for unit in attempt.after.units if number == 0 or unit not in manifests.units]
        wanted = dict(changes([each for each in units if number == 0 or each.rendered]))
        edited = edit(attempt.after, wanted, avoid)
        if number == 0:
            attempt.refused = edited.refused
        attempt.sources |= {source.name: source for source in edited.sources}
        for change, layers in edited.made.items():
            written = change.written
            attempt.findings.update(wanted[change])
            if change.proven:
                attempt.written[change.proven] = [*dict.fromkeys(file for file, _, _ in layers)]
            if isinstance(written, Built):
                attempt.layers.update(layers)
                attempt.paths.update(change.edits)
                attempt.proven.update([written.identity] if change.proven else [])
        if not any(isinstance(change.written, Built) for change in edited.made):
            break
        attempt.after = attempt.after.reloaded(edited.sources)
    return attempt


def _safe_changes(
    original: Manifests, units: list[Unit], policies: Policies, built: Mapping[WorkloadId, set[object]]
) -> Iterator[tuple[Change, set[object]]]:
    before: dict[object, Built] = {each.identity: each for each in built_workloads(original)}
    # The policies are chosen here, since choosing them notes which profiles are used.
    work = [
        (unit, entry, policies(unit.inventory, entry))
        for unit in units
        for entry in unit.inventory.workloads()
    ]
    entries = {id(entry): entry for _, entry, _ in work}
    results = in_forks(lambda each: list(_safe_edits(each[0].inventory, *each[1:], before)), work)
    for (_, workload, _), found in zip(work, results, strict=True):
        name = WorkloadId(**workload.key._asdict(), origin=written_of(workload).deployed_by)
        for holder, edits, place, advice, findings in found:
            # A Rollout and the Deployment whose template it uses both ask for the same change.
            if holder in entries:
                change = Change(written_of(entries.pop(holder)), edits, place, advice)
                is_built = isinstance(change.written, Built)
                yield change, built.get(name, set()) if is_built else {(holder, each) for each in findings}


def _safe_edits(
    inventory: Inventory, entry: Entry, policies: Sequence[Policy], before: Mapping[object, Built]
) -> Iterator[tuple[int, dict[NamedPath, Any], Path, str, set[object]]]:
    """For each workload to change: the `id` of its entry, the edits, their field, advice and findings."""
    found = {each.entry: each for each in safe_fix(inventory, entry, lambda *_: policies)}
    written, lost = written_of(entry), 0
    if isinstance(written, Built) and (earlier := before.get(written.identity)):
        found.setdefault(entry, SafeFix(entry, entry.obj))
        lost = lost_seconds(earlier.obj, found[entry].obj)
    for each in found.values():
        edits = dict(differences(each.entry.obj, each.obj))
        if lost and each.entry is entry:
            grace = child(each.obj, *_GRACE)
            edits[_GRACE] = (DEFAULT_GRACE if grace is None else grace) + lost
        if edits:
            place = each.problems[0].place.path if each.problems else _GRACE
            advice = " ".join(dict.fromkeys(problem.fix for problem in each.problems))
            yield id(each.entry), edits, place, advice, {(p.place.path, p.container) for p in each.problems}


def _left_to_the_user(manifests: Manifests, refused: dict[Change, str]) -> list[Left]:
    """One account of each finding, however many overlays have it."""
    asked_for = {
        (written.file, written.written_name)
        for written in built_workloads(manifests)
        if manifests.is_given(written.declared.file)
    }
    accounts: dict[object, tuple[Change, str]] = {}
    for change, reason in refused.items():
        written = change.written
        # An overlay beside the given one is read only so that it comes to no harm.
        beside = isinstance(written, Built) and not manifests.is_given(written.declared.file)
        if manifests.is_given(written.file) and not (
            beside and (written.file, written.written_name) in asked_for
        ):
            about = (written.locate(change.field), change.advice) if isinstance(written, Built) else change
            accounts.setdefault(about, (change, reason))
    wanted = dict(accounts.values())
    in_charts = [change for change in wanted if manifests.renders and _is_from_chart(change)]
    left = [
        Left(
            change.written.locate(change.field),
            f"{reason}. {change.advice}".rstrip(),
            change.lines if change.proven else "",
        )
        for change, reason in wanted.items()
        if change not in in_charts
    ]
    if in_charts:
        from lastcall.files.edit.chart_values import chart_advice

        left += chart_advice(in_charts, manifests.input.options)
    return list(dict.fromkeys(left))


def _is_from_chart(change: Change) -> bool:
    from lastcall.files.render.helm import Templated

    return isinstance(change.written, Templated)
