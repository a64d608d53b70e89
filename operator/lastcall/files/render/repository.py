"""The repository around the audited files, in which Flux and Argo CD look up paths and objects."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lastcall.files.read.documents import Source
from lastcall.files.read.sources import git_root
from lastcall.files.read.tree import Tree, is_folder, real
from lastcall.files.read.written import Written
from lastcall.files.render.kustomizations import joined
from lastcall.objects.fields.paths import dig


class Repository:
    def __init__(self, tree: Tree, sources: Sequence[Source], folders: Sequence[Path]) -> None:
        self.tree = tree
        self._sources = sources
        self._folders = folders
        """Those that the user named."""

    def root_for(self, path: str, file: str, known: Path | None = None) -> Path | None:
        """The folder from which `path`, as written in `file`, leads to a folder of the repository."""
        for root in [known] if known else self._roots(real(file)):
            folder = joined(root, path.lstrip("/"))
            if folder.is_relative_to(root) and is_folder(folder):
                return root
        return None

    def _roots(self, file: Path) -> Iterator[Path]:
        if root := git_root(file):
            yield root
        # An exported or vendored tree has no .git at its root.
        tops = [*self._folders, Path.cwd()]
        yield from (each for each in reversed(file.parents) if any(map(each.is_relative_to, tops)))

    def is_this(self, url: object) -> bool | None:
        """Whether a URL names this repository or a fork of it. None: there is nothing to compare."""
        return (
            _last_part(url) in self._names
            if self._names and isinstance(url, str) and "$" not in url
            else None
        )

    @cached_property
    def _names(self) -> set[str]:
        names: set[str] = set()
        for root in filter(None, {git_root(folder) for folder in self._folders or [Path.cwd()]}):
            command = [
                "git",
                "config",
                "--file",
                str(root / ".git/config"),
                "--get-regexp",
                r"remote\..*\.url",
            ]
            with suppress(OSError):
                printed = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
                names.update(map(_last_part, printed.splitlines()))
        return names

    def find(
        self,
        kind: str,
        name: object,
        user: Written,
        neighbours: Sequence[Written],
        named: Callable[[object], list[object]] = lambda obj: [dig(obj, "metadata", "name")],
    ) -> Written | None:
        """An object that `user` refers to: one rendered with it, or else the one in the nearest file."""

        def is_it(each: Written) -> bool:
            return each.obj.get("kind") == kind and name in named(each.obj)

        if found := next(filter(is_it, neighbours), None):
            return found
        likely = (source for source in self._sources if str(name) in source.text and kind in source.text)
        written = (each for source in likely for each in self.tree.objects(Path(source.name)) if is_it(each))
        here = real(user.file)
        return max(written, key=lambda each: len(os.path.commonpath([here, real(each.file)])), default=None)


def _last_part(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").replace(":", "/").rpartition("/")[2].lower()
