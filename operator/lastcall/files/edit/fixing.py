"""Make the safe fixes in the user's files, and undo those that would harm any overlay."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lastcall.audit.safe_fixes import Policies, SafeFix, safe_fix
from lastcall.files.edit.editing import Change, Left, edit
from lastcall.files.edit.harm import built_workloads, harm_done, lost_seconds
from lastcall.files.read.documents import Source
from lastcall.files.read.written import written_of
from lastcall.files.render.layers import Built, LayerId
from lastcall.files.render.manifests import Manifests, Unit
from lastcall.objects.inventory import Entry
from lastcall.objects.values import NamedPath, child, differences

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


@dataclass
class _Attempt:
    after: Manifests
    sources: dict[str, Source] = field(default_factory=dict)
    findings: set[object] = field(default_factory=set)
    layers: set[LayerId] = field(default_factory=set)
    paths: set[NamedPath] = field(default_factory=set)
    refused: dict[Change, str] = field(default_factory=dict)


def fix(manifests: Manifests, policies: Policies) -> Fixed:
    avoid: dict[LayerId, str] = {}
    for number in range(1, _MOST_ATTEMPTS + 2):
        attempt = _attempt(manifests, policies, avoid)
        harmed = harm_done(manifests, attempt.after, attempt.paths, policies)
        if not harmed:
            break
        # At last, leave every overlay as it is.
        suspects = harmed if number < _MOST_ATTEMPTS else dict.fromkeys(built_workloads(manifests), _UNSURE)
        for built, reason in suspects.items():
            ids = (layer.id for layer in built.layers)
            avoid |= {each: reason for each in ids if each in attempt.layers or suspects is not harmed}
    files = [(manifests.source(name), source) for name, source in attempt.sources.items()]
    return Fixed(files, len(attempt.findings), left_to_the_user(manifests, attempt.refused))


_UNSURE = "no edit was found that suits every overlay"


def _attempt(manifests: Manifests, policies: Policies, avoid: dict[LayerId, str]) -> _Attempt:
    attempt = _Attempt(manifests)
    for number in range(_MOST_ROUNDS):
        units = [unit for unit in attempt.after.units if number == 0 or unit not in manifests.units]
        wanted = dict(_changes(manifests, [each for each in units if number == 0 or each.rendered], policies))
        edited = edit(attempt.after, wanted, avoid)
        if number == 0:
            attempt.refused = edited.refused
        attempt.sources |= {source.name: source for source in edited.sources}
        for change, owners in edited.made.items():
            written = change.written
            attempt.findings.update((written.file, written.written_name, each) for each in wanted[change])
            if isinstance(written, Built):
                attempt.layers.update(owner.layer.id for owner in owners)
                attempt.paths.update(change.edits)
        if not any(isinstance(change.written, Built) for change in edited.made):
            break
        attempt.after = attempt.after.reloaded(edited.sources)
    return attempt


def _changes(
    original: Manifests, units: list[Unit], policies: Policies
) -> Iterator[tuple[Change, set[object]]]:
    """Each with the findings that it fixes."""
    before = {each.identity: each for each in built_workloads(original)}
    for unit in units:
        seen: set[Entry] = set()
        for entry in unit.inventory.workloads():
            found = {each.entry: each for each in safe_fix(unit.inventory, entry, policies)}
            written = written_of(entry)
            if isinstance(written, Built) and (earlier := before.get(written.identity)):
                found.setdefault(entry, SafeFix(entry, entry.obj))
                lost = lost_seconds(earlier.obj, found[entry].obj)
            else:
                lost = 0
            for each in found.values():
                edits = dict(differences(each.entry.obj, each.obj))
                if lost and each.entry is entry:
                    grace = child(each.obj, *_GRACE)
                    edits[_GRACE] = (30 if grace is None else grace) + lost
                if edits and each.entry not in seen:
                    seen.add(each.entry)
                    place = each.problems[0].place.path if each.problems else _GRACE
                    advice = " ".join(dict.fromkeys(problem.fix for problem in each.problems))
                    findings: set[object] = {
                        (problem.place.path, problem.container) for problem in each.problems
                    }
                    where = (each.entry.key.namespace, id(each.entry)) if unit.rendered is None else None
                    yield Change(written_of(each.entry), edits, place, advice), {(where, f) for f in findings}


def left_to_the_user(manifests: Manifests, refused: dict[Change, str]) -> list[Left]:
    wanted = {change: reason for change, reason in refused.items() if manifests.is_given(change.written.file)}
    in_charts = [change for change in wanted if manifests.renders and _is_from_chart(change)]
    left = [
        Left(change.written.locate(change.field), f"{reason}. {change.advice}".rstrip())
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
