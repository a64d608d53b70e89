"""Build an overlay from a copy of its files, which may hold edits that are not yet written."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from lastcall.files.read.documents import Located
from lastcall.files.read.tree import Tree, is_file, is_folder, real
from lastcall.files.read.variables import Variables
from lastcall.files.read.written import RenderOptions
from lastcall.files.render import tools
from lastcall.files.render.kustomizations import Kustomization, joined, read_kustomization
from lastcall.files.render.layers import Built, Patch, inline_patches
from lastcall.files.render.targets import Rendered, RenderError, Target, parse_output
from lastcall.objects.fields.paths import Path as FieldPath
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import leaves, listed, mapped

_ORIGIN = "config.kubernetes.io/origin"
_NAME_ORIGINS = "originAnnotations"
_LOCAL_ORIGIN = re.compile(r"path: (.+)\n?")
_REMOTE = re.compile(r"[a-z+]+://|git::|[\w.-]+@[\w.-]+[:/]|[\w-]+(\.[\w-]+)*\.[a-z]{2,}[:/]")
_SECRET_GENERATORS = re.compile(r"sops|secret", re.IGNORECASE)


@dataclass(kw_only=True, eq=False)
class Overlay(Target):
    resources: Sequence[Path]
    """The kustomization's folder, or the files and folders that Flux would list in one."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What Flux or Argo CD adds to the kustomization."""
    components: Sequence[Path] = ()
    patches_at: tuple[Located, FieldPath] | None = field(default=None, repr=False)
    """Where the patches of `settings` are written."""
    variables: Variables | None = None

    def inputs(self, tree: Tree) -> set[Path]:
        paths = (path for each in self._family(tree) for path in (each.folder, each.file, *each.files))
        return set(map(real, (*self.resources, *paths)))

    def _family(self, tree: Tree) -> list[Kustomization]:
        tops = [read_kustomization(tree, path) for path in (*self.resources, *self.components)]
        return list(dict.fromkeys(each for top in tops if top for each in top.family()))

    def _render(self, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions) -> None:
        family = self._family(tree)
        files = {*filter(is_file, self.resources), *(file for each in family for file in each.files)}
        copy = _Copy(scratch / "files", tree)
        for file in files:
            copy.add(file)
        root = self._root(family)
        for each in family:
            copy.add_kustomization(each, rendered, options, is_root=each is root)
        wrapper = scratch / "top"
        top = copy.path(root.folder) if root else self._wrapped(wrapper, copy)
        try:
            output = tools.kustomize(top, ["--enable-helm"] if copy.has_charts else [], scratch, options)
        except RenderError as error:
            error.output = error.output.replace(os.path.relpath(copy.root, wrapper), "").replace(
                str(copy.root), ""
            )
            raise
        patches = [patch for each in family for patch in each.patches(tree)] + list(self._own_patches(tree))
        generated = [file for each in family for file in each.generator_files(tree)]
        original = cache(partial(copy.original, top))
        for built in parse_output(output, options, self.variables.substitute if self.variables else str):
            home = original(_take_origin(built.obj))
            rendered.objects.append(Built(built.obj, self.name, tree, home, self.place, patches, generated))

    def _root(self, family: list[Kustomization]) -> Kustomization | None:
        """The user's own, if nothing is added to it. A level above it would cost a quarter more time."""
        if self.settings or self.components or not family:
            return None
        last = family[-1]
        is_whole = last.settings and not last.is_component
        return last if is_whole and [*self.resources] == [last.folder] else None

    def _wrapped(self, folder: Path, copy: _Copy) -> Path:
        settings = self.settings | {
            "resources": [os.path.relpath(copy.path(path), folder) for path in self.resources],
            "components": [os.path.relpath(copy.path(path), folder) for path in self.components],
            "buildMetadata": [_NAME_ORIGINS],
        }
        write_file(folder / "kustomization.yaml", json.dumps(settings, ensure_ascii=False).encode())
        return folder

    def _own_patches(self, tree: Tree) -> Iterator[Patch]:
        if self.patches_at:
            holder, path = self.patches_at
            for item in listed(dig(holder.obj, *path)):
                yield from inline_patches(holder.document, item)


def _take_origin(obj: Any) -> str | None:
    """Remove the annotation that kustomize was asked to add, and return the file that it names."""
    annotations = mapped(obj, "metadata", "annotations")
    if (origin := annotations.pop(_ORIGIN, None)) and not annotations:
        del obj["metadata"]["annotations"]
    return found[1] if (found := _LOCAL_ORIGIN.fullmatch(str(origin))) else None


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


class _Copy:
    """The user's files under another root. Kustomize writes the charts that it downloads there too."""

    def __init__(self, root: Path, tree: Tree) -> None:
        self.root = root
        self.has_charts = False
        self._tree = tree

    def path(self, original: Path) -> Path:
        return self.root / original.relative_to(original.anchor)

    def original(self, top: Path, origin: str | None) -> Path | None:
        path = joined(top, origin or "")
        return real(Path("/", path.relative_to(self.root))) if path.is_relative_to(self.root) else None

    def add(self, file: Path) -> None:
        if source := self._tree.source(file):
            is_yaml = file.suffix.lower() in (".yaml", ".yml", ".json")
            write_file(self.path(file), source.text.encode() if is_yaml else source.data)

    def add_kustomization(
        self, each: Kustomization, rendered: Rendered, options: RenderOptions, *, is_root: bool
    ) -> None:
        settings = dict(each.settings)
        if is_root:
            settings["buildMetadata"] = [*listed(settings, "buildMetadata"), _NAME_ORIGINS]
        for name, index, message in reversed(list(self._out_of_reach(each, options))):
            settings[name] = settings[name][:index] + settings[name][index + 1 :]
            if message:
                rendered.leave_out(
                    each.document.locate(each.settings, (name, index)), message, f"unreached-{name}"
                )
        # A folder that is reached through a symbolic link is named by its real path.
        real_paths = {path: inner.folder for path, inner in each.children.items() if path != inner.folder}
        for name in ("resources", "bases", "components") if real_paths else ():
            paths = [
                (item, real_paths.get(joined(each.folder, str(item)))) for item in listed(settings, name)
            ]
            settings[name] = [os.path.relpath(path, each.folder) if path else item for item, path in paths]
        self.has_charts |= bool(settings.get("helmCharts"))
        if settings == each.settings:
            self.add(each.file)
        else:
            text = json.dumps(settings | {"metadata": {"name": "copy"}}, ensure_ascii=False)
            write_file(self.path(each.file), text.encode())
        if not options.to_apply:
            self._stand_in_for_secrets(each)

    def _stand_in_for_secrets(self, each: Kustomization) -> None:
        """Files of secrets are seldom committed, and no rule reads them."""
        for place, text in leaves(each.settings.get("secretGenerator")):
            if place[1:2] in (("files",), ("envs",), ("env",)) and isinstance(text, str):
                path = self.path(joined(each.folder, text.rpartition("=")[2]))
                if not is_file(path):
                    write_file(path, b"")

    def _out_of_reach(self, each: Kustomization, options: RenderOptions) -> Iterator[tuple[str, int, str]]:
        """The items that need the network or a plugin, each with what to say of it."""
        for name in () if options.network else ("resources", "bases", "components"):
            for index, item in enumerate(map(str, listed(each.settings, name))):
                path = joined(each.folder, item)
                if _REMOTE.match(item) and not (is_file(path) or is_folder(path)):
                    yield name, index, f"{_address(item)} is remote; --allow-network fetches it"
        for index, chart in enumerate(() if options.network else listed(each.settings, "helmCharts")):
            if not each.chart_folder(chart):
                yield (
                    "helmCharts",
                    index,
                    f"the chart {dig(chart, 'name')} is remote; --allow-network fetches it",
                )
        for name in () if options.to_apply else ("generators", "transformers"):
            for index, item in enumerate(listed(each.settings, name)):
                configs = [config.obj for config in self._tree.objects(joined(each.folder, str(item)))]
                if plugin := next(
                    (str(c.get("kind")) for c in configs if c.get("apiVersion") != "builtin"), None
                ):
                    harmless = name == "generators" and _SECRET_GENERATORS.search(plugin)
                    yield name, index, "" if harmless else f"{plugin} is a plugin, and no plugin is run"


def _address(url: str) -> str:
    """Without a password or a query, which may hold a token."""
    return re.sub(r"^.*@|^[a-z+:]+//", "", url.partition("?")[0])
