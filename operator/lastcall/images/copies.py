"""Which file of a build's context ends up at a path in the image."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from glob import escape
from pathlib import Path
from typing import NamedTuple

from lastcall.objects.containers.shell import LONGEST_SCRIPT
from lastcall.objects.inventory.images import CopiedFile

type Finder = Callable[[str], list[CopiedFile]]
"""Gives the files at an absolute path, whose last part may have wildcards."""


class Copy(NamedTuple):
    """One source of a COPY or ADD."""

    origin: Finder
    source: str
    destination: str
    into_folder: bool


class Folders:
    """Searches each folder once for a pattern, since a repository's top is a context of all its builds."""

    def __init__(self) -> None:
        self._files = cache(lambda *where: list(_read(*where)))

    def finder(self, *folders: Path) -> Finder:
        """The text files under the first of these folders that has any. No link leads out of the folder."""

        def find(pattern: str) -> list[CopiedFile]:
            parent, name = posixpath.split(posixpath.normpath(f"/{pattern.lstrip('/')}"))
            return next(filter(None, (self._files(folder, parent, name) for folder in folders)), [])

        return find


def _read(folder: Path, parent: str, name: str) -> Iterator[CopiedFile]:
    try:
        paths = sorted(folder.glob(f"{escape(parent)}/{name}".lstrip("/"))) if name else []
        for path in paths:
            inside = path.is_file() and path.resolve().is_relative_to(folder.resolve())
            if inside and path.stat().st_size <= LONGEST_SCRIPT:
                text = path.read_text(encoding="utf-8-sig", errors="replace")
                yield CopiedFile(posixpath.join(parent, path.name), text, os.path.normpath(path))
    except OSError, ValueError:
        return


def copied(copies: Sequence[Copy], base: Finder) -> Finder:
    """The files after these copies, of which a later one overwrites an earlier one."""
    found: dict[str, list[CopiedFile]] = {}

    def find(pattern: str) -> list[CopiedFile]:
        if pattern not in found:
            files = [*base(pattern), *(file for copy in copies for file in _through(copy, pattern))]
            found[pattern] = list({file.path: file for file in files}.values())
        return found[pattern]

    return find


def _through(copy: Copy, pattern: str) -> Iterator[CopiedFile]:
    origin, source, destination, into_folder = copy
    parent, name = posixpath.split(pattern)
    # The source as a file: it goes to the destination, or into it.
    for file in origin(source) if parent in (destination, posixpath.dirname(destination)) else ():
        inside = into_folder or parent == destination
        path = posixpath.join(destination, posixpath.basename(file.path)) if inside else destination
        if posixpath.dirname(path) == parent and fnmatchcase(posixpath.basename(path), name):
            yield file._replace(path=path)
    # The source as a folder: what it holds goes into the destination.
    if f"{parent}/".startswith(f"{destination.rstrip('/')}/") or destination == "/":
        for file in origin(
            posixpath.normpath(posixpath.join(source, posixpath.relpath(parent, destination), name))
        ):
            yield file._replace(path=posixpath.join(parent, posixpath.basename(file.path)))
