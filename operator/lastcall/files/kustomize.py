"""Which fields Kustomize overlays change. Patches are not applied, but no finding may rest on those."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lastcall.files.documents import Source
from lastcall.files.sources import read_source
from lastcall.files.yaml_values import UnreadableError, parse
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.fields import dig

_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_PLAIN_NAME = re.compile(r"[\w-]+")
_WORD = re.compile(r"(?<![\w.-])\w+(?![\w.-])")


class Patch(NamedTuple):
    overlay: str
    kind: str | None
    name: str | None
    """Of the objects that it is for. None: any."""
    words: set[str]
    """Every field that it sets is among them, whether it is a strategic merge or a JSON patch."""


def is_kustomization(name: str) -> bool:
    return Path(name).name in _FILE_NAMES


class Overlays:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.patch_files: set[str] = set()
        self._settings: dict[str, Any] = {}
        self._patches_of: dict[str, list[Patch]] = {}
        for source in sources:
            if is_kustomization(source.name):
                with suppress(UnreadableError):
                    self._settings[_joined(source.name, "..")] = parse(source.text)
        own = {folder: list(self._patches(folder)) for folder in self._settings}
        for folder in self._settings:
            patches = list(own[folder])
            for component in self._paths(folder, "components"):
                patches += (patch._replace(overlay=folder) for patch in own.get(component, ()))
            for path in self._reach(folder) if patches else ():
                self._patches_of.setdefault(path, []).extend(patches)

    def changes(self, file: str, obj: KubeObject) -> dict[str, str]:
        """The words of the patches to an object, each with the folder of an overlay that has it."""
        patches = self._patches_of.get(os.path.normpath(file), ())
        return {
            word: patch.overlay
            for patch in patches
            if patch.kind in (None, obj.get("kind")) and patch.name in (None, dig(obj, "metadata", "name"))
            for word in patch.words
        }

    def _listed(self, folder: str, *fields: str) -> list[Any]:
        lists = (dig(self._settings.get(folder), field) for field in fields)
        return [item for items in lists if isinstance(items, list) for item in items]

    def _paths(self, folder: str, *fields: str) -> list[str]:
        return [_joined(folder, path) for path in self._listed(folder, *fields) if isinstance(path, str)]

    def _reach(self, folder: str) -> set[str]:
        reached, waiting = set(), [folder]
        for path in waiting:
            if path not in reached:
                reached.add(path)
                waiting += self._paths(path, "resources", "bases", "components")
        return reached

    def _patches(self, folder: str) -> Iterator[Patch]:
        for count in self._listed(folder, "replicas"):
            yield Patch(folder, None, str(dig(count, "name")), {"replicas"})
        for patch in self._listed(folder, "patches", "patchesStrategicMerge", "patchesJson6902"):
            target = dig(patch, "target")
            given = dig(patch, "path") or dig(patch, "patch") or patch
            for document in self._source(folder, str(given)).documents():
                words = set(_WORD.findall(document.text))
                if target:
                    yield Patch(folder, _literal(dig(target, "kind")), _literal(dig(target, "name")), words)
                    continue
                with suppress(UnreadableError):
                    body = parse(document.text)
                    yield Patch(folder, dig(body, "kind"), str(dig(body, "metadata", "name")), words)

    def _source(self, folder: str, given: str) -> Source:
        path = _joined(folder, given)
        if os.path.isfile(path):  # noqa: PTH113 - Path's own raises for a long name.
            self.patch_files.add(path)
            with suppress(InputError):
                return read_source(path)
        return Source(folder, given.encode())


def _literal(pattern: object) -> str | None:
    """A target's kind and name are regular expressions. One that is no plain word may match any object."""
    return pattern if isinstance(pattern, str) and _PLAIN_NAME.fullmatch(pattern) else None


def _joined(folder: str, path: str) -> str:
    return os.path.normpath(Path(folder, path))
