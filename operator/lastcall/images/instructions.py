"""Split a Dockerfile into its instructions, and expand the variables in them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from lastcall.objects.inventory.images import SourceLine

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_READ = ("ARG", "FROM", "ENV", "WORKDIR", "SHELL", "COPY", "ADD", "ENTRYPOINT", "CMD", "STOPSIGNAL")
_CONTINUATION = re.compile(r"[\\`][ \t]*\n(?:[ \t]*(?:#.*)?\n)*")
_VARIABLE = re.compile(r"(?<!\\)\$(?:(\w+)|\{(\w+)(?:(:?[-+?])((?:[^{}]|\{[^{}]*\})*))?\})")
_LONGEST_VALUE = 65_536


class HereDocument(NamedTuple):
    name: str
    text: str
    first_line: int


class Line(NamedTuple):
    keyword: str
    rest: str
    """With its continuation lines joined."""
    source: SourceLine
    documents: tuple[HereDocument, ...] = ()

    def words(self, variables: Mapping[str, str]) -> list[str]:
        try:
            words = shlex.split(self.rest)
        except ValueError:
            words = self.rest.split()
        return [expand(word, variables) for word in words]


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replace `$NAME`, `${NAME:-default}` and `${NAME:+other}`. A variable with no known value stays."""
    room = _LONGEST_VALUE

    def replacement(found: re.Match[str]) -> str:
        nonlocal room
        value, operator = variables.get(found[1] or found[2]), found[3] or ""
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("+"):
            value = expand(found[4], variables) if is_set else ""
        elif operator.endswith("-") and not is_set:
            value = expand(found[4], variables)
        # Variables that refer to each other could otherwise double in length with each one.
        room -= len(value or "")
        return found[0] if value is None or room < 0 else value

    return _VARIABLE.sub(replacement, text)


def split(text: str, file: str) -> Iterator[Line]:
    """The instructions that shape how a container starts. Raises ValueError at one that cannot be read."""
    from tree_sitter import Parser

    lines = text.split("\n")
    for node in Parser(_grammar()).parse(text.encode() + b"\n").root_node.named_children:
        row, keyword = node.start_point[0], node.type.removesuffix("_instruction").upper()
        # An error that spans lines may have swallowed an instruction.
        if node.has_error and (node.is_error or keyword in _READ or _swallows(node)):
            raise ValueError(f"line {row + 1} cannot be read")
        if keyword not in _READ:
            continue
        blocks = [child for child in node.children if child.type == "heredoc_block"]
        written = (node.text or b"")[: blocks[0].start_byte - node.start_byte if blocks else None].decode()
        rest = _CONTINUATION.sub("", written.rstrip()).strip()[len(keyword) :].strip()
        yield Line(keyword, rest, SourceLine(file, row + 1, lines[row]), tuple(map(_document, blocks)))


def _swallows(node: Node) -> bool:
    return "\n" in _CONTINUATION.sub("", (node.text or b"").decode().strip())


def _document(block: Node) -> HereDocument:
    written = (block.text or b"").decode()
    body, _, name = written.removeprefix("\n").rstrip().rpartition("\n")
    return HereDocument(name.strip(), f"{body}\n", block.start_point[0] + 1 + written.startswith("\n"))


@cache
def _grammar() -> Language:
    import tree_sitter
    import tree_sitter_containerfile

    return tree_sitter.Language(tree_sitter_containerfile.language())
