"""Tell the user's own manifests from copies of other people's, and from tests' fixtures."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lastcall.files.read.sources import git_root

_VENDORED = re.compile(
    r"_?(vendor(ed|s)?|(third|3rd)[-_]?party|node_modules|site-packages|bower_components)", re.I
)
_ATTRIBUTE = "linguist-vendored"
# A bare `test` or `e2e` often names an environment.
_FIXTURES = re.compile(
    r"(^|/)(_*tests_*|test[-_]?data|_*fixtures?_*|\.\w+-tests?|test/(e2e|integration|conformance|unit))/",
    re.I,
)


class Ownership:
    """A folder counts only below the given paths: what the user names is theirs, wherever it is."""

    def __init__(self, given: Sequence[Path]) -> None:
        """`given` are real paths, as are those that the methods take."""
        self._given = {each for path in given for each in (path, *path.parents)}
        self._folders = given
        self._ways: dict[Path, list[Path]] = {}
        self._known: dict[Path, str | None] = {}

    def is_fixture(self, file: Path) -> bool:
        return bool(_FIXTURES.search("".join(f"{each.name}/" for each in self._unnamed(file))))

    def why_foreign(self, file: Path) -> str | None:
        """Why a change to the file would be lost, or would be made in someone else's repository."""
        if file not in self._known:
            self._known[file] = self._why_foreign(file)
        return self._known[file]

    def _why_foreign(self, file: Path) -> str | None:
        folders = self._unnamed(file)
        if any(os.path.lexists(each / ".git") for each in folders) and any(self._roots):
            return "the file is another Git repository's, so change it there or patch it in an overlay"
        if any(_VENDORED.fullmatch(each.name) for each in folders) or (folders and self._is_marked(file)):
            return "the file is vendored, so change it at its source or patch it in an overlay"
        return None

    def _unnamed(self, file: Path) -> list[Path]:
        """The folders on the way from a given path to the file, from the top down."""
        return [] if not self._given or file in self._given else self._down_to(file.parent)

    def _down_to(self, folder: Path) -> list[Path]:
        if folder not in self._ways:
            self._ways[folder] = [] if folder in self._given else [*self._down_to(folder.parent), folder]
        return self._ways[folder]

    @cached_property
    def _roots(self) -> set[Path]:
        return set(
            filter(None, map(git_root, {each if each.is_dir() else each.parent for each in self._folders}))
        )

    def _is_marked(self, file: Path) -> bool:
        """Whether .gitattributes calls it vendored."""
        # The repository's own settings must not make Git run a program.
        command = ["git", "-c", "core.fsmonitor=false", "check-attr", _ATTRIBUTE, "--", str(file)]
        for root in filter(file.is_relative_to, self._marking_roots):
            with suppress(OSError):
                return subprocess.run(command, cwd=root, capture_output=True).stdout.endswith(
                    (b" set\n", b" true\n")
                )
        return False

    @cached_property
    def _marking_roots(self) -> list[Path]:
        files = (root / ".gitattributes" for root in self._roots)
        return [each.parent for each in files if each.is_file() and _ATTRIBUTE.encode() in each.read_bytes()]
