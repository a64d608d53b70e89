"""Find which of a base and its patches holds a field of a built object.

Nothing here decides what an object is: kustomize has built it. `fix` builds again to check each edit.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path as FilePath
from typing import Any, NamedTuple

from lastcall.files.read.documents import Document, Located, Source
from lastcall.files.read.tree import Tree
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.fields.kinds import WORKLOAD_KINDS
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.fields.values import NamedPath, by_name, child, existing_part, listed, mapped
from lastcall.objects.inventory.index import Location
from lastcall.objects.inventory.selectors import matches, parse_selector

type LayerId = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class Layer:
    """Text that gives some of an object's fields: a manifest, a merge patch, or a JSON patch's operation."""

    document: Document
    root: Any
    """The document's value."""
    path: Path = ()
    """Where in the document the fields are."""
    mount: Path | None = None
    """For an operation: the field of the object that it sets or removes."""
    quoted_at: Location | None = None
    """For a patch in a quoted string, which cannot be edited."""

    @classmethod
    def of(cls, located: Located) -> Layer:
        return cls(located.document, located.root, located.path)

    @property
    def id(self) -> LayerId:
        """It stays the same when the file is edited."""
        return self.document.source.name, str(dig(self.root, "kind")), str(dig(self.root, "metadata", "name"))

    @property
    def value(self) -> Any:
        return dig(self.root, *self.path)


@dataclass(frozen=True)
class Owner:
    """The layer that holds a field, or would hold it."""

    layer: Layer
    path: NamedPath
    """From the layer's value."""
    depth: int = 0
    """How many steps of the field's path the layer has."""
    decides: bool = False
    """It sets the field, or replaces or removes all around it, so earlier layers do not count."""

    @property
    def removes(self) -> bool:
        found = existing_part(self.layer.value, self.path)
        return self.decides and dig(self.layer.value, *found) is None

    @property
    def location(self) -> Location:
        layer = self.layer
        path = (*layer.path, *existing_part(layer.value, self.path))
        return layer.quoted_at or layer.document.locate(layer.root, path)


@dataclass(frozen=True)
class Patch:
    layers: Sequence[Layer]
    target: dict[str, Any]
    """Kustomize's selector."""
    reach: Collection[FilePath] | None = None
    """The files whose objects it can change. None: all."""

    def selects(self, *forms: Any) -> bool:
        """`forms` are one object, as written and as built."""
        names = [str(dig(form, "metadata", "name")) for form in forms]
        name = str(self.target.get("name") or ".*")
        return (
            any(_fits(self.target.get("kind"), str(form.get("kind"))) for form in forms)
            # Between the base and the result, a name has some of its prefixes.
            and (any(_fits(name, each) for each in names) or (names[0] in name and name in names[-1]))
            and all(_has(self.target, field, forms) for field in ("label", "annotation"))
        )


class GeneratorFile(NamedTuple):
    """An item of `files` in a configMapGenerator."""

    config_map: str
    key: str
    source: Source


def _fits(pattern: object, text: str) -> bool:
    with suppress(re.error):
        return bool(re.fullmatch(str(pattern or ".*"), text))
    return False


def _has(target: dict[str, Any], field: str, forms: Sequence[Any]) -> bool:
    with suppress(InputError):
        selector = parse_selector(str(target.get(f"{field}Selector") or ""))
        return any(matches(selector, mapped(form, "metadata", f"{field}s")) for form in forms)
    return False


def patches_in(source: Source, target: Any) -> Iterator[Patch]:
    for document in source.documents():
        yield from _patch(document, target)


def inline_patches(holder: Document, item: Any) -> Iterator[Patch]:
    """The patch in an item of `patches`, or the item itself if that is a string."""
    text, target = (item, None) if isinstance(item, str) else (dig(item, "patch"), dig(item, "target"))
    if not isinstance(text, str):
        return
    place = holder.locate(item, ("patch",))
    source, first = holder.source, place.line or 0
    start = sum(len(line) + 1 for line in source.lines[:first])
    lines = source.lines[first : first + len(text.rstrip("\n").split("\n"))]
    if [line.strip() for line in lines] == [line.strip() for line in text.rstrip("\n").split("\n")]:
        # An indented block is a YAML document as it stands.
        block = Document(source, start, start + sum(len(line) + 1 for line in lines), first + 1)
        if found := list(_patch(block, target)):
            yield from found
            return
    for document in Source(source.name, text.encode()).documents():
        yield from _patch(document, target, place)


def _patch(document: Document, target: Any, quoted_at: Location | None = None) -> Iterator[Patch]:
    try:
        root = document.parsed()
    except UnreadableError:
        return
    if isinstance(root, dict):
        own = {"kind": root.get("kind"), "name": dig(root, "metadata", "name")}
        yield Patch([Layer(document, root, quoted_at=quoted_at)], mapped(target) or own)
    elif operations := [
        (index, each) for index, each in enumerate(listed(root)) if dig(each, "op") != "test"
    ]:
        layers = [
            Layer(document, root, (index, "value"), _pointer(str(dig(each, "path"))), quoted_at)
            for index, each in operations
        ]
        yield Patch(layers, mapped(target))


def _pointer(text: str) -> Path:
    steps = (step.replace("~1", "/").replace("~0", "~") for step in text.split("/")[1:])
    return tuple(int(step) if re.fullmatch(r"[0-9]{1,9}", step) else step for step in steps)


@dataclass(eq=False)
class Built:
    """An object that kustomize built, or that Argo CD takes from a folder."""

    obj: KubeObject
    deployed_by: str
    tree: Tree
    home_file: FilePath | None
    """None for an object that a generator made or that came from the network."""
    declared: Location
    patches: Sequence[Patch] = ()
    """In the order in which they were applied."""
    generator_files: Sequence[GeneratorFile] = ()
    """In the order in which the generators ran."""
    unseen: str | None = None
    template: None = None

    @cached_property
    def home(self) -> Located | None:
        """The object as it is written, before prefixes and patches."""
        written = self.tree.objects(self.home_file) if self.home_file else []
        kind = self.obj.get("kind")
        # A patch may turn a Deployment into a Rollout or a DaemonSet.
        kinds = WORKLOAD_KINDS if kind in WORKLOAD_KINDS else (kind,)
        alike = [each for each in written if each.obj.get("kind") in kinds]
        name, namespace = (dig(self.obj, "metadata", field) for field in ("name", "namespace"))

        def likeness(each: Located) -> tuple[bool, bool, int, bool]:
            in_name = len(each.written_name) if each.written_name in str(name) else 0
            same_namespace = dig(each.obj, "metadata", "namespace") == namespace
            return in_name > 0, each.obj.get("kind") == kind, in_name, same_namespace

        return max(alike, key=likeness, default=None)

    @property
    def identity(self) -> tuple[object, ...]:
        metadata = self.obj.get("metadata")
        return self.deployed_by, self.obj.get("kind"), dig(metadata, "namespace"), dig(metadata, "name")

    @cached_property
    def file(self) -> str:
        return self.tree.name(self.home_file) if self.home_file else self.declared.file

    @property
    def written_name(self) -> str:
        return self.home.written_name if self.home else str(dig(self.obj, "metadata", "name"))

    @property
    def read_only(self) -> str | None:
        if self.home is None:
            return "no file here defines it, so add a patch"
        return self.unseen or self.home.read_only

    @cached_property
    def layers(self) -> list[Layer]:
        forms = [self.home.obj, self.obj] if self.home else [self.obj]
        return ([Layer.of(self.home)] if self.home else []) + [
            layer
            for patch in self.patches
            if (not self.home_file or patch.reach is None or self.home_file in patch.reach)
            and patch.selects(*forms)
            for layer in patch.layers
        ]

    def owner(self, path: Path | NamedPath, avoid: Collection[LayerId] = ()) -> Owner | None:
        """The last layer that decides the field, or else the first of those that have most of its path."""
        found = [owner for layer in self.layers if (owner := self._in(layer, path))]
        last = max((index for index, owner in enumerate(found) if owner.decides), default=0)
        usable = [owner for owner in found[last:] if owner.layer.id not in avoid]
        if usable and usable[0].decides:
            return usable[0]
        return max(usable, key=lambda owner: owner.depth, default=None)

    def locate(self, path: Path) -> Location:
        if owner := self.owner(path):
            return owner.location
        return self._generated_from(path) or self.declared

    def _generated_from(self, path: Path) -> Location | None:
        """The file that a configMapGenerator took this value from. The last one wins, as in a merge."""
        name = str(dig(self.obj, "metadata", "name"))
        for each in reversed(self.generator_files):
            is_named = path == ("data", each.key) and each.config_map in name
            if is_named and each.source.data == str(dig(self.obj, *path)).encode():
                return Location(each.source.name, 1)
        return None

    def _in(self, layer: Layer, path: Path | NamedPath) -> Owner | None:
        named, mount = by_name(self.obj, path), layer.mount
        if mount is not None:
            if mount[-1:] == ("-",):
                items = listed(child(self.obj, *mount[:-1]))
                names = [dig(item, "name") for item in items]
                name = dig(layer.value, "name")
                mount = (*mount[:-1], names.index(name) if name and name in names else len(items) - 1)
            if by_name(self.obj, mount) != named[: len(mount)]:
                return None
            return Owner(layer, named[len(mount) :], len(named), decides=True)
        found = existing_part(layer.value, named)
        value = dig(layer.value, *found)
        is_patch = not self.home or layer.document is not self.home.document
        # Every patch has a `spec` and a `template`, and a container is its base's even if it is patched.
        is_field = bool(found) and isinstance(found[-1], str) and found[-1] not in ("spec", "template")
        decides = is_patch if value is None else is_field and len(found) == len(named)
        return Owner(layer, named, len(found), decides)
