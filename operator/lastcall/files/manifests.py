"""From files to an inventory, with what could not be read."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from lastcall.files.documents import Document, Located, Source
from lastcall.files.kustomize import Overlays, is_kustomization
from lastcall.files.sources import expand, read_source
from lastcall.files.spelling import check_spelling
from lastcall.files.yaml_values import UnreadableError
from lastcall.model.audit import InputProblem
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.fields import dig
from lastcall.objects.inventory import Entry, Inventory
from lastcall.objects.kinds import CONTAINERS, WORKLOAD_KINDS, kind_of
from lastcall.objects.schema import MalformedError

_PLACEHOLDER = re.compile(r"\{\{|\{%|\$[{(]?[A-Z_]")
_ACTION = re.compile(r"( {0,4}|[ -]*[\w./-]+: +)\{[{%]")
_UNRENDERED = "an unrendered template: render it first, as with `helm template CHART | lastcall audit -`"


@dataclass
class Manifests:
    sources: Sequence[Source]
    namespace: str | None
    """For objects that name none."""
    inventory: Inventory = field(default_factory=Inventory)
    problems: list[InputProblem] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def workloads(self) -> list[Entry]:
        return self.inventory.workloads()


def read_files(paths: Sequence[str]) -> tuple[list[Source], list[InputProblem]]:
    sources, problems = [], []
    for name, named in expand(paths):
        try:
            source = read_source(name)
        except InputError as error:
            problems.append(InputProblem(file=name, message=str(error)))
            continue
        # A folder's other YAML, such as a chart's values, is none of our business even if it is broken.
        has_kind = name.endswith("ml") and "\nkind:" in f"\n{source.text}"
        if named or has_kind or "apiVersion" in source.text or is_kustomization(name):
            sources.append(source)
    return sources, problems


def load(
    sources: Sequence[Source], namespace: str | None = None, kube_version: tuple[int, int] | None = None
) -> Manifests:
    manifests = Manifests(sources, namespace)
    manifests.inventory.kube_version = kube_version
    found = [located for source in sources for located in _objects(source, manifests.problems)]
    overlays = Overlays(sources)
    releases = _release_namespaces([located for located in found if kind_of(located.obj)])
    for located in found:
        if os.path.normpath(located.file) in overlays.patch_files:
            if kind_of(located.obj):
                manifests.passed_over.append(_patch_note(located))
            continue
        metadata = located.obj.get("metadata")
        if isinstance(metadata, dict) and not metadata.get("namespace"):
            metadata["namespace"] = namespace or releases.get(_release(located))
        located.overlaid.update(overlays.changes(located.file, located.obj))
        try:
            _add(manifests, located)
        except MalformedError as error:
            line = located.locate(error.path)[0] - located.document.first_line
            manifests.problems.append(_problem(located.document, line, str(error)))
    return manifests


def _objects(source: Source, problems: list[InputProblem]) -> list[Located]:
    found: list[Located] = []
    named_as_template = False
    for document in source.documents():
        try:
            found += list(document.objects())
        except UnreadableError as error:
            problem = _problem(document, error.line, f"not valid YAML: {error}")
            # One such note will do for all of a file's documents.
            if problem.message != _UNRENDERED or not named_as_template:
                problems.append(problem)
            named_as_template |= problem.message == _UNRENDERED
    return found


def _problem(document: Document, line: int, message: str) -> InputProblem:
    """Blame a placeholder on the line at fault, or a template action above it that stands in no string."""
    lines = document.text.split("\n")[: line + 1]
    action = next((number for number, text in enumerate(lines) if _ACTION.match(text)), None)
    if action is not None:
        line, message = action, _UNRENDERED
    elif _PLACEHOLDER.search(lines[-1]):
        message = _UNRENDERED
    return InputProblem(file=document.source.name, line=document.first_line + line, message=message)


def _add(manifests: Manifests, located: Located) -> None:
    obj = located.obj
    check_spelling(obj)
    if not kind_of(obj) or (dig(obj, "metadata", "generateName") and not dig(obj, "metadata", "name")):
        return
    if obj["kind"] in WORKLOAD_KINDS and not dig(obj, "spec", "workloadRef"):
        if _is_fragment(obj):
            manifests.passed_over.append(_patch_note(located))
            return
        if not dig(obj, *CONTAINERS):
            raise MalformedError("set", *CONTAINERS)
    manifests.inventory.put(obj, located)


def _is_fragment(workload: KubeObject) -> bool:
    """Only part of a workload, which some tool lays over the rest."""
    if dig(workload, "spec", "selector"):
        return False
    return not (dig(workload, *CONTAINERS) and dig(workload, "spec", "template", "metadata", "labels"))


def _patch_note(located: Located) -> str:
    return (
        f"{located.file}:{located.locate(())[0]} is only part of a {located.obj['kind']}. "
        "Audit the whole, as with `kustomize build DIR | lastcall audit -`."
    )


def _release(located: Located) -> tuple[str, str] | None:
    return (located.file, located.template.partition("/")[0]) if located.template else None


def _release_namespaces(objects: list[Located]) -> dict[tuple[str, str] | None, str]:
    """Charts often write the release's namespace on only some objects; Helm puts the rest there too."""
    counts = Counter(
        (_release(located), namespace)
        for located in objects
        if located.template and isinstance(namespace := dig(located.obj, "metadata", "namespace"), str)
        if namespace and namespace != "kube-system"
    )
    usual: dict[tuple[str, str] | None, str] = {}
    for (release, namespace), _ in counts.most_common():
        usual.setdefault(release, namespace)
    return usual
