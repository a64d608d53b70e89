"""Read which files a kustomization takes in, so that they can be copied for a build."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from lastcall.files.read.documents import Document, Source
from lastcall.files.read.inputs import PATH_UPWARDS
from lastcall.files.read.sources import KUSTOMIZATION_NAMES, walk
from lastcall.files.read.tree import Tree, is_file, is_folder, real
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.files.render.layers import GeneratorFile, Layer, Patch, inline_patches, patches_in
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import leaves, listed

INCLUDES = ("resources", "bases", "components", "generators", "transformers", "validators")
_FLUX = re.compile(r"""^apiVersion: ["']?kustomize\.toolkit""", re.MULTILINE)
_KNOWN: WeakKeyDictionary[Tree, dict[Path, Kustomization]] = WeakKeyDictionary()
_READING = Lock()


@dataclass(eq=False)
class Kustomization:
    folder: Path
    file: Path
    document: Document
    settings: dict[str, Any]
    """Empty where the file is broken. Kustomize will say how."""
    files: set[Path] = field(default_factory=set)
    """Those that it names itself, by the paths that it gives."""
    children: dict[Path, Kustomization] = field(default_factory=dict)

    @property
    def is_component(self) -> bool:
        return self.settings.get("kind") == "Component"

    def family(self) -> list[Kustomization]:
        """All that it includes at any depth, and then itself: the order in which their patches apply."""
        seen: set[Kustomization] = set()

        def visit(each: Kustomization) -> Iterator[Kustomization]:
            if each not in seen:
                seen.add(each)
                for inner in each.children.values():
                    yield from visit(inner)
                yield each

        return list(visit(self))

    def inputs(self) -> set[Path]:
        return {real(path) for each in self.family() for path in (each.folder, each.file, *each.files)}

    def chart_folder(self, chart: Any) -> Path | None:
        """Where an item of `helmCharts` is, if it need not be downloaded."""
        home = self.folder / str(dig(self.settings, "helmGlobals", "chartHome") or "charts")
        name, version = dig(chart, "name"), dig(chart, "version")
        folder = home / (f"{name}-{version}/{name}" if version and dig(chart, "repo") else str(name))
        return folder if is_folder(folder) else None

    def generator_files(self, tree: Tree) -> Iterator[GeneratorFile]:
        for generator in listed(self.settings, "configMapGenerator"):
            for key, _, path in (str(item).rpartition("=") for item in listed(generator, "files")):
                if source := tree.source(joined(self.folder, path)):
                    yield GeneratorFile(str(dig(generator, "name")), key or Path(path).name, source)

    def patches(self, tree: Tree) -> Iterator[Patch]:
        # A component patches what its includer has.
        reach = None if self.is_component else self.inputs()
        yield from (replace(patch, reach=reach) for patch in self._patches(tree))

    def _patches(self, tree: Tree) -> Iterator[Patch]:
        for name in ("patchesStrategicMerge", "patches", "patchesJson6902"):
            for item in listed(self.settings, name):
                path = item if isinstance(item, str) else dig(item, "path")
                if path and (source := tree.source(self.folder / str(path))):
                    yield from patches_in(source, dig(item, "target"))
                else:
                    yield from inline_patches(self.document, item)
        for index, item in enumerate(listed(self.settings, "replicas")):
            layer = Layer(self.document, self.settings, ("replicas", index, "count"), ("spec", "replicas"))
            yield Patch([layer], {"name": dig(item, "name")})


def is_kustomization(source: Source) -> bool:
    """Flux has a kind of that name too, and people name its files after it."""
    return Path(source.name).name in KUSTOMIZATION_NAMES and not _FLUX.search(source.text)


def read_kustomization(tree: Tree, folder: Path) -> Kustomization | None:
    with _READING:
        return _read(tree, real(folder), _KNOWN.setdefault(tree, {}))


def _read(tree: Tree, folder: Path, known: dict[Path, Kustomization]) -> Kustomization | None:
    if folder in known:
        return known[folder]
    for file in (folder / name for name in KUSTOMIZATION_NAMES):
        if (source := tree.source(file)) and not _FLUX.search(source.text):
            document, settings = next(source.documents(), Document(source, 0, 0, 1)), None
            with suppress(UnreadableError):
                settings = document.parsed()
            known[folder] = Kustomization(
                folder, file, document, settings if isinstance(settings, dict) else {}
            )
            _find_inputs(known[folder], tree, known)
            return known[folder]
    return None


def _find_inputs(found: Kustomization, tree: Tree, known: dict[Path, Kustomization]) -> None:
    found.files.update(_files_named(found.settings, found.folder))
    for name in INCLUDES:
        for path in (joined(found.folder, str(item)) for item in listed(found.settings, name)):
            if is_folder(path) and (inner := _read(tree, real(path), known)):
                found.children[path] = inner
            elif name in ("generators", "transformers"):
                for config in tree.objects(path):
                    found.files.update(_files_named(config.obj, found.folder))
    # A broken overlay still uses its base, which `fix` must then leave alone.
    for name in () if found.settings else PATH_UPWARDS.findall(found.document.source.text):
        if inner := _read(tree, real(found.folder / name), known):
            found.children[inner.folder] = inner
    for chart in filter(None, map(found.chart_folder, listed(found.settings, "helmCharts"))):
        found.files.update(joined(Path(name), "") for name in walk(str(chart), every_file=True))


def _files_named(settings: Any, folder: Path) -> Iterator[Path]:
    """Any string may be a path, or `key=path`. A file too many does no harm."""
    for place, text in leaves(settings):
        if isinstance(text, str) and "\n" not in text and not {"name", "literals"}.intersection(place):
            paths = (joined(folder, each) for each in {text, text.partition("=")[2]} if each)
            yield from filter(is_file, paths)


def joined(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / path.replace("\0", "")))
