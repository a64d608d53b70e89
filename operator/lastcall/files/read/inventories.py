"""Put the objects of files and renders into inventories, and say which could not go in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lastcall.files.read.documents import Document, Located, Source
from lastcall.files.read.spelling import check_spelling
from lastcall.files.read.unsupported import why_not_audited
from lastcall.files.read.variables import Variables
from lastcall.files.read.written import Written
from lastcall.files.read.yaml_values import UnreadableError, plain_value
from lastcall.model.audit import InputProblem
from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import CONTAINERS, WORKLOAD_KINDS, kind_of
from lastcall.objects.fields.paths import dig, dotted
from lastcall.objects.fields.schema import MalformedError
from lastcall.objects.fields.values import changed
from lastcall.objects.inventory.index import Inventory, Key, Location

_PLACEHOLDER = re.compile(r"\{\{|\{%|\$[{(]?[A-Z_]")
_ACTION = re.compile(r"( {0,4}|[ -]*[\w./-]+: +)\{[{%]")
_UNRENDERED = "an unrendered template: render it first, and give the result to `lastcall audit -`"


@dataclass
class Gaps:
    problems: list[InputProblem] = field(default_factory=list)
    """Input that could not be read or rendered."""
    not_checked: list[InputProblem] = field(default_factory=list)


def gap(place: Location, message: str, reason: str | None = None) -> InputProblem:
    return InputProblem(file=place.file, line=place.line, message=message, reason=reason)


def read_objects(sources: Iterable[Source], gaps: Gaps) -> list[Located]:
    found: list[Located] = []
    named_as_templates = set()
    documents = [document for source in sources for document in source.documents()]
    Document.parse_ahead(documents)
    for document in documents:
        try:
            found += list(document.objects())
        except UnreadableError as error:
            problem = _problem(document, error.line, f"not valid YAML: {error}")
            # One such note will do for all of a file's documents.
            if problem.message != _UNRENDERED or problem.file not in named_as_templates:
                gaps.problems.append(problem)
            if problem.message == _UNRENDERED:
                named_as_templates.add(problem.file)
    return found


def inventory_of(objects: Sequence[Written], namespace: str | None, gaps: Gaps) -> Inventory:
    """`namespace` is for objects that name none."""
    inventory = Inventory()
    releases = {} if namespace else _release_namespaces(objects)
    for written in objects:
        obj: KubeObject = written.obj
        metadata = obj.get("metadata")
        placed = namespace or (releases and releases.get(_release(written)))
        if placed and isinstance(metadata, dict) and not metadata.get("namespace"):
            obj = obj | {"metadata": metadata | {"namespace": placed}}
        _add(inventory, obj, written, gaps)
    return inventory


def _add(inventory: Inventory, obj: KubeObject, written: Written, gaps: Gaps) -> None:
    while True:
        try:
            if why := _put(inventory, obj, written):
                reason = "fragment" if kind_of(obj) else f"kind-{obj['kind']}"
                gaps.not_checked.append(gap(written.locate(()), why, reason))
            return
        except MalformedError as error:
            value = dig(obj, *error.path)
            # `replicas: ${REPLICAS:=3}` can only be meant for substitution.
            if not isinstance(value, str) or (default := Variables().substitute(value)) == value:
                _refuse(written, error, value, gaps)
                name, namespace = (dig(obj, "metadata", field) for field in ("name", "namespace"))
                if obj.get("kind") in WORKLOAD_KINDS:
                    inventory.note_refused(Key(obj["kind"], str(namespace or "default"), str(name)), written)
                return
            obj = changed(obj, error.path, plain_value(default))


def _refuse(written: Written, error: MalformedError, value: object, gaps: Gaps) -> None:
    place = written.locate(error.path)
    if isinstance(written, Located):
        document = written.document
        gaps.problems.append(_problem(document, (place.line or 0) - document.first_line, str(error)))
    elif isinstance(value, str) and "${" in value:
        message = f"{dotted(error.path)} is a variable whose value cannot be seen"
        gaps.not_checked.append(gap(place, message, "variable"))
    else:
        gaps.problems.append(gap(place, str(error)))


def _put(inventory: Inventory, obj: KubeObject, written: Written) -> str | None:
    """Return why a workload is left out."""
    check_spelling(obj)
    if not kind_of(obj):
        return why_not_audited(obj)
    if dig(obj, "metadata", "generateName") and not dig(obj, "metadata", "name"):
        return None
    if obj["kind"] in WORKLOAD_KINDS and not dig(obj, "spec", "workloadRef"):
        if _is_fragment(obj):
            return f"this is only part of a {obj['kind']}, and no overlay that was audited completes it"
        if not dig(obj, *CONTAINERS):
            raise MalformedError("set", *CONTAINERS)
    inventory.put(obj, written)
    return None


def _problem(document: Document, line: int, message: str) -> InputProblem:
    """Blame a placeholder on the line at fault, or a template action above it that stands in no string."""
    lines = document.text.split("\n")[: line + 1]
    action = next((number for number, text in enumerate(lines) if _ACTION.match(text)), None)
    if action is not None:
        line, message = action, _UNRENDERED
    elif _PLACEHOLDER.search(lines[-1]):
        message = _UNRENDERED
    return InputProblem(file=document.source.name, line=document.first_line + line, message=message)


def _is_fragment(workload: KubeObject) -> bool:
    """Only part of a workload, which some tool lays over the rest."""
    if dig(workload, "spec", "selector"):
        return False
    return not (dig(workload, *CONTAINERS) and dig(workload, "spec", "template", "metadata", "labels"))


def _release(written: Written) -> tuple[str, str] | None:
    return (written.deployed_by, written.template.partition("/")[0]) if written.template else None


def _release_namespaces(objects: Iterable[Written]) -> dict[tuple[str, str] | None, str]:
    """Charts often write the release's namespace on only some objects; Helm puts the rest there too."""
    counts = Counter(
        (_release(each), namespace)
        for each in objects
        if each.template and isinstance(each, Located) and kind_of(each.obj)
        if isinstance(namespace := dig(each.obj, "metadata", "namespace"), str)
        if namespace and namespace != "kube-system"
    )
    usual: dict[tuple[str, str] | None, str] = {}
    for (release, namespace), _ in counts.most_common():
        usual.setdefault(release, namespace)
    return usual
