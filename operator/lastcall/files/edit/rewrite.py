"""Show a file's changes, and write them."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from lastcall.files.read.documents import Source
from lastcall.model.errors import EnvironmentFailedError

_WINDOW = 200


def diff(before: Source, after: Source) -> Iterator[str]:
    """A unified diff that `patch -p0` takes."""
    old, new = _lines(before.text), _lines(after.text)
    matcher: Any = difflib.SequenceMatcher()
    matcher.opcodes = _opcodes(old, new)
    yield f"--- {before.name}\n+++ {after.name}\n"
    for group in matcher.get_grouped_opcodes():
        (_, start, _, new_start, _), (_, _, end, _, new_end) = group[0], group[-1]
        yield f"@@ -{start + 1},{end - start} +{new_start + 1},{new_end - new_start} @@\n"
        for tag, first, last, new_first, new_last in group:
            if tag == "equal":
                yield from _marked(" ", old[first:last])
            else:
                yield from _marked("-", old[first:last])
                yield from _marked("+", new[new_first:new_last])


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Changes are small, so a window around each will do; difflib's search is too slow on large files."""
    opcodes = []
    at = to = 0
    while at < len(old) or to < len(new):
        start, new_start = at, to
        while at < len(old) and to < len(new) and old[at] == new[to]:
            at, to = at + 1, to + 1
        if at > start:
            opcodes.append(("equal", start, at, new_start, to))
            continue
        gone, added = _change_size(old, new, at, to)
        at, to = min(at + gone, len(old)), min(to + added, len(new))
        opcodes.append(("replace", start, at, new_start, to))
    return opcodes


def _change_size(old: list[str], new: list[str], at: int, to: int) -> tuple[int, int]:
    """The fewest lines to remove and to add before two lines agree again."""
    for distance in range(1, _WINDOW):
        for gone in range(distance + 1):
            added = distance - gone
            if old[at + gone : at + gone + 2] == new[to + added : to + added + 2]:
                return gone, added
    return _WINDOW, _WINDOW


def replace_files(files: Sequence[tuple[Source, Source]]) -> None:
    """Write each file's new form. None is replaced until all are ready, as one fix may span several."""
    name = ""
    try:
        with ExitStack() as folders:
            drafts = []
            for before, after in files:
                name, path = before.name, Path(before.name).resolve()
                if not path.is_file() or not os.access(path, os.W_OK) or path.read_bytes() != before.data:
                    raise EnvironmentFailedError(
                        f"{name} is not a writable file, or has changed since it was read"
                    )
                folder = folders.enter_context(
                    tempfile.TemporaryDirectory(dir=path.parent, prefix=".lastcall-")
                )
                drafts.append((name, _draft(Path(folder, "draft"), path, after.data), path))
            for name, draft, path in drafts:  # noqa: B007 - the error names it.
                draft.replace(path)
    except OSError as error:
        raise EnvironmentFailedError(f"cannot write {name}: {error.strerror}") from error


def _draft(draft: Path, original: Path, data: bytes) -> Path:
    """With the original's mode and, where that is allowed, its owner."""
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    shutil.copymode(original, draft)
    with suppress(PermissionError):
        os.chown(draft, original.stat().st_uid, original.stat().st_gid)
    return draft
