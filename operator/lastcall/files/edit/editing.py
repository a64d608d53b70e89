"""Write changes to objects into the text of the files that own their fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from lastcall.audit.forks import in_forks
from lastcall.audit.patches import as_patch, block_lines
from lastcall.files.edit.overlay_patch import NewPatch, new_patch
from lastcall.files.edit.splices import Editor, says
from lastcall.files.read.documents import Document, Located, Source
from lastcall.files.read.written import Written
from lastcall.files.render.layers import Built, Layer, LayerId, Owner
from lastcall.files.render.manifests import Manifests
from lastcall.objects.fields.paths import Path
from lastcall.objects.fields.values import NamedPath, changed, child, existing_part
from lastcall.objects.inventory.index import Location


@dataclass(eq=False)
class Change:
    """Edits to one object, of which all are made or none."""

    written: Written
    edits: dict[NamedPath, Any]
    """None removes a field."""
    field: Path = ()
    """What to point at if they cannot be made."""
    advice: str = ""
    proven: str | None = None
    """The workload that it was proven for. Even a base that is read-only then gets a patch in the overlay."""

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
    made: dict[Change, list[LayerId]] = field(default_factory=dict)
    """With the documents that each went into."""
    refused: dict[Change, str] = field(default_factory=dict)


def yaml_lines(edits: Mapping[NamedPath, Any]) -> str:
    return "\n".join(block_lines(as_patch(edits.items())))


def edit(manifests: Manifests, changes: Iterable[Change], avoid: Mapping[LayerId, str]) -> Edited:
    """`avoid` has the documents that may not change, each with the reason."""
    result, owned, new_patches = Edited(), {}, []
    for change in changes:
        match _owners(manifests, change, avoid):
            case str(reason):
                result.refused[change] = reason
            case NewPatch() as patch:
                new_patches.append((change, patch))
            case owners:
                owned[change] = owners
    while True:
        texts, refused = _texts(owned)
        if not refused:
            break
        result.refused |= refused
        owned = {change: owners for change, owners in owned.items() if change not in refused}
    result.made = {change: [owner.layer.id for owner in owners] for change, owners in owned.items()}
    sources = {source.name: source for source in _rebuilt(texts)}
    for change, patch in new_patches:
        if source := patch.added_to(sources.get(patch.source.name, patch.source), change.edits):
            sources[source.name], result.made[change] = source, [patch.id]
        else:
            result.refused[change] = f"no patch can be added to {patch.source.name} safely"
    result.sources = list(sources.values())
    return result


def _owners(
    manifests: Manifests, change: Change, avoid: Mapping[LayerId, str]
) -> list[Owner] | NewPatch | str:
    """One for each edit, or a patch to add to the overlay, or else the reason why neither can be had."""
    written, owners = change.written, []
    if reason := written.read_only:
        if not (change.proven and isinstance(written, Built) and new_patch(manifests, written)):
            return reason
        shut = (layer.id for layer in written.layers if manifests.why_not_to_edit(layer.id[0]))
        home = [written.layers[0].id] if written.home else []
        avoid = dict.fromkeys([*home, *shut], reason) | dict(avoid)
    for path in change.edits:
        if isinstance(written, Built):
            owner = written.owner(path, avoid)
            if owner is None:
                patch = new_patch(manifests, written)
                reasons = (avoid[layer.id] for layer in written.layers if layer.id in avoid)
                return avoid.get(patch.id, patch) if patch else next(reasons)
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


def _shows_through(written: Written, owner: Owner) -> bool:
    """Whether a layer below has the field too, so that only a null in this merge patch removes it."""
    if not isinstance(written, Built) or owner.layer.mount is not None:
        return False
    below = takewhile(lambda layer: layer is not owner.layer, written.layers)
    return any(child(layer.value, *owner.path) is not None for layer in below)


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
    texts, refused, work = {}, dict[Change, str](), list(wanted.values())
    for edits, (text, reasons) in zip(work, in_forks(_text, work), strict=True):
        texts[edits[0][1].layer.document] = text
        refused |= {edits[index][0]: reason for index, reason in reasons.items()}
    return texts, refused


def _text(edits: Sequence[tuple[Change, Owner, Any]]) -> tuple[str, dict[int, str]]:
    """One document's new text, and by their indexes the edits that cannot be made in it."""
    layer = edits[0][1].layer
    editor, old = Editor(layer.document.text), layer.root
    values: dict[NamedPath, Any] = {}
    nulls, refused = set(), {}
    for index, (change, owner, value) in enumerate(edits):
        path = (*owner.layer.path, *owner.path)
        if editor.is_shared(existing_part(old, path)):
            refused[index] = "an anchor shares this part with another"
        if value is None and _shows_through(change.written, owner):
            nulls.add(path)
        # Where overlays need different times of one base, the longest serves them all.
        both_numbers = type(value) is int and type(values.get(path)) is int
        values[path] = max(value, values[path]) if both_numbers else value
    if refused:
        return "", refused
    new = old
    for path, value in values.items():
        new = changed(new, path, value, keep_null=path in nulls)
    text = editor.edited(old, new)
    unsafe = dict.fromkeys(range(len(edits)), "this document cannot be changed safely")
    return text, {} if says(text, new) else unsafe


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
