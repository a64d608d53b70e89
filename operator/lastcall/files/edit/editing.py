"""Write changes to objects into the text of the files that own their fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lastcall.audit.patches import block_lines
from lastcall.files.edit.splices import Editor
from lastcall.files.read.documents import Document, Located, Source, parseable
from lastcall.files.read.written import Written
from lastcall.files.read.yaml_values import UnreadableError, parse
from lastcall.files.render.layers import Built, Layer, LayerId, Owner
from lastcall.files.render.manifests import Manifests
from lastcall.objects.fields import Path
from lastcall.objects.inventory import Location
from lastcall.objects.values import NamedPath, changed, child, existing_part


@dataclass(eq=False)
class Change:
    """Edits to one object, of which all are made or none."""

    written: Written
    edits: dict[NamedPath, Any]
    """None removes a field."""
    field: Path = ()
    """What to point at if they cannot be made."""
    advice: str = ""

    @property
    def lines(self) -> str:
        """As a strategic merge patch."""
        return yaml_lines(self.edits)


@dataclass(frozen=True)
class Left:
    """A change that is left to the user."""

    place: Location
    reason: str
    details: str = ""
    """Lines to show below it."""

    def __str__(self) -> str:
        where = f"{self.place.file}:{self.place.line}" if self.place.line else self.place.file
        return f"{where}: {self.reason}" + "".join(f"\n    {line}" for line in self.details.splitlines())


@dataclass
class Edited:
    sources: list[Source] = field(default_factory=list)
    """The files that changed."""
    made: dict[Change, list[Owner]] = field(default_factory=dict)
    refused: dict[Change, str] = field(default_factory=dict)


def yaml_lines(edits: Mapping[NamedPath, Any]) -> str:
    nested: Any = {}
    for path, value in edits.items():
        nested = changed(nested, path, value, keep_null=True)
    return "\n".join(block_lines(nested))


def edit(manifests: Manifests, changes: Iterable[Change], avoid: Mapping[LayerId, str]) -> Edited:
    """`avoid` has the documents that may not change, each with the reason."""
    result = Edited()
    for change in changes:
        found = _owners(manifests, change, avoid)
        if isinstance(found, str):
            result.refused[change] = found
        else:
            result.made[change] = found
    while True:
        texts, refused = _texts(result.made)
        if not refused:
            result.sources = _rebuilt(texts)
            return result
        result.refused |= refused
        result.made = {change: owners for change, owners in result.made.items() if change not in refused}


def _owners(manifests: Manifests, change: Change, avoid: Mapping[LayerId, str]) -> list[Owner] | str:
    """One for each edit, or else the reason why the change cannot be made."""
    written = change.written
    if reason := written.read_only:
        return reason
    owners = []
    for path in change.edits:
        if isinstance(written, Built):
            owner = written.owner(path, avoid)
            if owner is None:
                return next(avoid[layer.id] for layer in written.layers if layer.id in avoid)
            if reason := _obstacle_in_patch(manifests, owner):
                return reason
        else:
            assert isinstance(written, Located)
            owner = Owner(Layer.of(written), path)
        source = owner.layer.document.source
        if not source.round_trips:
            return f"the file is not valid {source.encoding}"
        if _is_variable(child(owner.layer.value, *owner.path)):
            return f"a variable sets the value in {source.name}:{owner.location.line}"
        owners.append(owner)
    return owners


def _is_variable(value: object) -> bool:
    return isinstance(value, str) and "${" in value


def _obstacle_in_patch(manifests: Manifests, owner: Owner) -> str | None:
    source = owner.layer.document.source
    if owner.removes:
        return f"the patch in {source.name} removes this field"
    if owner.layer.quoted_at:
        return f"the patch in {source.name} that sets this field is not written as a `|` block"
    if source.is_generated:
        return f"{source.name} is generated, so change what generates it"
    return manifests.why_not_to_edit(source.name)


def _texts(made: Mapping[Change, Sequence[Owner]]) -> tuple[dict[Document, str], dict[Change, str]]:
    """Each document's new text, once it is seen to say exactly what was meant."""
    wanted: dict[tuple[str, int], list[tuple[Change, Owner, Any]]] = {}
    for change, owners in made.items():
        for owner, value in zip(owners, change.edits.values(), strict=True):
            document = owner.layer.document
            wanted.setdefault((document.source.name, document.start), []).append((change, owner, value))
    texts, refused = {}, {}
    for edits in wanted.values():
        layer = edits[0][1].layer
        editor, old = Editor(layer.document.text), layer.root
        values: dict[NamedPath, Any] = {}
        for change, owner, value in edits:
            path = (*owner.layer.path, *owner.path)
            if editor.is_shared(existing_part(old, path)):
                refused[change] = "an anchor shares this part with another"
            # Where overlays need different times of one base, the longest serves them all.
            both_numbers = type(value) is int and type(values.get(path)) is int
            values[path] = max(value, values[path]) if both_numbers else value
        if refused:
            continue
        new = old
        for path, value in values.items():
            new = changed(new, path, value)
        texts[layer.document] = editor.edited(old, new)
        if not _says(texts[layer.document], new):
            refused |= {change: "this document cannot be changed safely" for change, _, _ in edits}
    return texts, refused


def _says(text: str, value: Any) -> bool:
    try:
        return bool(parse(parseable(text)) == value)
    except UnreadableError:
        return False


def _rebuilt(texts: Mapping[Document, str]) -> list[Source]:
    by_file: dict[str, list[Document]] = {}
    for document in texts:
        by_file.setdefault(document.source.name, []).append(document)
    sources = []
    for documents in by_file.values():
        source, pieces, position = documents[0].source, [], 0
        for document in sorted(documents, key=lambda each: each.start):
            pieces += [source.text[position : document.start], texts[document]]
            position = document.end
        sources.append(Source(source.name, source.encode("".join(pieces) + source.text[position:])))
    return sources
