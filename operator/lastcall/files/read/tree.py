"""The user's files, each read and parsed once, with the edits that `fix` has not yet written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lastcall.files.read.documents import Located, Source
from lastcall.files.read.sources import read_source
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.model.errors import InputError


class Tree:
    def __init__(self, sources: Iterable[Source] = (), *, absolute: bool = False) -> None:
        self._absolute = absolute
        """The user gave absolute paths, so other files are named that way too."""
        self._sources = {real(source.name): source for source in sources}
        self._objects: dict[Path, list[Located]] = {}

    def edited(self, sources: Iterable[Source]) -> Tree:
        tree = Tree(sources, absolute=self._absolute)
        tree._objects = {path: found for path, found in self._objects.items() if path not in tree._sources}
        tree._sources = self._sources | tree._sources
        return tree

    def name(self, path: Path) -> str:
        """A real path as the user would write it."""
        if source := self._sources.get(path):
            return source.name
        return str(path) if self._absolute else os.path.relpath(path)

    def source(self, path: Path) -> Source | None:
        """None where the file cannot be read. The renderer then says so."""
        if path not in self._sources:
            path = real(path)
        if path not in self._sources and is_file(path):
            with suppress(InputError):
                self._sources.setdefault(path, read_source(self.name(path)))
        return self._sources.get(path)

    def objects(self, path: Path) -> list[Located]:
        """Those in the file's documents that are valid YAML."""
        path = real(path)
        if path not in self._objects:
            found: list[Located] = []
            for document in source.documents() if (source := self.source(path)) else ():
                with suppress(UnreadableError):
                    found += list(document.objects())
            self._objects.setdefault(path, found)
        return self._objects[path]


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def existing(name: str) -> str | None:
    """The real path of a file or folder, which may be followed by `#NAME`. None if nothing is there."""
    path, mark, rest = (name, "", "") if os.path.lexists(name) else name.partition("#")
    return f"{real(path)}{mark}{rest}" if is_file(path) or is_folder(path) else None


# Paths come from users' YAML, and Path's own tests raise for a name that is too long.
def is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112
