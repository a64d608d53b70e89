"""Make the safe fixes in files' text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from lastcall.audit import patches
from lastcall.audit.engine import exemption, is_fixable, run_rules, severity_of
from lastcall.audit.problems import Edit, Problem
from lastcall.files.documents import Document, Located, Source, parseable
from lastcall.files.manifests import Manifests, load
from lastcall.files.splices import Changes, Editor
from lastcall.files.yaml_values import UnreadableError, parse
from lastcall.model.policy import Policy
from lastcall.objects.fields import Path
from lastcall.objects.inventory import Entry
from lastcall.objects.workload import Workload

# One fix can call for another: a sleep for nginx, for one, for a sleep in the application behind it.
_MOST_ROUNDS = 5

Policies = Callable[[Entry], Sequence[Policy]]


@dataclass
class Fixed:
    sources: list[Source]
    made: int = 0
    left: list[str] = field(default_factory=list)
    """Fixes that could not be made in the text, each with the reason."""


def fix(manifests: Manifests, policies: Policies) -> Fixed:
    fixed = Fixed(list(manifests.sources))
    for _ in range(_MOST_ROUNDS):
        fixed.left = []
        wanted: dict[tuple[str, int], list[tuple[Located, Problem]]] = {}
        for located, problem in _safe_problems(manifests, policies):
            wanted.setdefault((located.file, located.document.start), []).append((located, problem))
        texts = {place: text for place, problems in wanted.items() if (text := _edit(problems, fixed))}
        if not texts:
            break
        changed = {file for file, _ in texts}
        fixed.sources = [_rebuilt(each, texts) if each.name in changed else each for each in fixed.sources]
        manifests = load(fixed.sources, manifests.namespace, manifests.inventory.kube_version)
    return fixed


def _safe_problems(manifests: Manifests, policies: Policies) -> Iterator[tuple[Located, Problem]]:
    for entry in manifests.workloads():
        for policy in policies(entry):
            workload = Workload(manifests.inventory, entry, policy)
            for rule, reports in run_rules(workload):
                if exemption(workload, rule):
                    continue
                for problem in (report for report in reports if isinstance(report, Problem)):
                    if is_fixable(problem, severity_of(workload, rule, problem)):
                        yield cast(Located, problem.place.entry.origin), problem


def _edit(problems: list[tuple[Located, Problem]], fixed: Fixed) -> str | None:
    """The document's new text, once it is seen to say exactly what was meant."""
    document = problems[0][0].document
    source, editor = document.source, Editor(document.text)
    edits: dict[Path, Any] = {}
    made = set()
    for located, problem in problems:
        wanted = {(*located.path, *path): value for path, value in problem.edits}
        if obstacle := _obstacle(source, editor, wanted):
            line, _ = located.locate(problem.place.path)
            fixed.left.append(f"{source.name}:{line}: {obstacle}. {problem.fix}")
            continue
        made.add((located.path, problem.place.path, problem.container))
        for path, value in wanted.items():
            edits[path] = max(value, edits.get(path, value)) if isinstance(value, int) else value
    if not edits:
        return None
    text = editor.edited(_nested(edits))
    if not _says(text, document, edits):
        fixed.left.append(f"{source.name}:{document.first_line}: this document cannot be changed safely.")
        return None
    fixed.made += len(made)
    return text if text != document.text else None


def _obstacle(source: Source, editor: Editor, paths: Iterable[Path]) -> str | None:
    if not source.round_trips:
        return f"the file is not valid {source.encoding}"
    return None if all(map(editor.can_edit, paths)) else "an anchor shares this part with another"


def _nested(edits: dict[Path, Any]) -> Changes:
    changes: Changes = {}
    for path, value in edits.items():
        parent = changes
        for step in path[:-1]:
            parent = parent.setdefault(step, {})
        parent[path[-1]] = value
    return changes


def _says(text: str, document: Document, edits: dict[Path, Any]) -> bool:
    meant = parse(parseable(document.text))
    for path, value in edits.items():
        patches.apply(meant, Edit(path, value))
    try:
        return bool(parse(parseable(text)) == meant)
    except UnreadableError:
        return False


def _rebuilt(source: Source, texts: dict[tuple[str, int], str]) -> Source:
    parts = (texts.get((source.name, document.start), document.text) for document in source.documents())
    return Source(source.name, source.encode("".join(parts)))
