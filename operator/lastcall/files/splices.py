"""Turn edits of an object into the smallest changes to its text."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from lastcall.audit.patches import block_lines, scalar_text
from lastcall.files.documents import parseable
from lastcall.files.yaml_values import plain_value
from lastcall.objects.fields import Path

Changes = dict[Any, Any]
"""Nested like the document. A leaf is the new value."""


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._root: Node = next(yaml.compose_all(parseable(text), yaml.CBaseLoader))
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"^( *)(?:metadata:|\{)\s*?\n\1([ \t]+)\S", text, re.MULTILINE)
        self._step = indented[2] if indented else "  "
        self._uses = Counter[int]()
        if "*" in text:
            self._count_uses()

    def can_edit(self, path: Path) -> bool:
        """Not through an alias or a merge key: the change would show elsewhere, or hide what is merged."""
        node = self._root
        for step in path:
            child = _child(node, step)
            merges = _child(node, "<<")
            if child is None:
                return merges is None or not any(_child(each, step) for each in _merged(merges))
            if self._uses[id(child)] > 1:
                return False
            node = child
        return True

    def edited(self, changes: Changes) -> str:
        pieces, position = [], 0
        for start, end, text in sorted(self._splices(self._root, changes), key=lambda splice: splice.start):
            pieces += [self._text[position:start], text]
            position = end
        return "".join([*pieces, self._text[position:]])

    def _count_uses(self) -> None:
        waiting = [self._root]
        for node in waiting:
            self._uses[id(node)] += 1
            if self._uses[id(node)] == 1 and not isinstance(node, ScalarNode):
                waiting += (
                    node.value if isinstance(node, SequenceNode) else (value for _, value in node.value)
                )

    def _splices(self, node: Any, changes: Changes) -> Iterator[Splice]:
        added = {}
        for step, value in changes.items():
            child = _child(node, step)
            if child is None:
                added[step] = value
            elif _is_empty(child):
                yield from self._fill(node, step, value)
            elif isinstance(value, dict):
                yield from self._splices(child, value)
            elif isinstance(value, list):
                yield from map(self._insert_into_word, child.value, value)
            else:
                yield Splice(child.start_mark.index, child.end_mark.index, scalar_text(value))
        if added:
            yield self._add_flow(node, added) if node.flow_style else self._add_block(node, added)

    def _fill(self, node: Any, name: str, value: Any) -> Iterator[Splice]:
        """Give a value to a key that has `null`, `{}` or nothing."""
        key, child = next(pair for pair in reversed(node.value) if pair[0].value == name)
        start, end = self._text.index(":", key.end_mark.index) + 1, child.end_mark.index
        if node.flow_style or not isinstance(value, dict):
            yield Splice(start, max(start, end), f" {json.dumps(value)}")
        else:
            yield Splice(start, max(start, end), "")
            yield self._after_line(end, " " * key.start_mark.column + self._step, value)

    def _add_block(self, node: Any, added: Changes) -> Splice:
        first = node.value[0][0].start_mark
        indent = " " * first.column
        one_liners = [
            value
            for key, value in node.value
            if isinstance(value, ScalarNode)
            and key.start_mark.line == value.start_mark.line == value.end_mark.line
        ]
        if one_liners:
            return self._after_line(one_liners[-1].end_mark.index, indent, added)
        line_start = first.index - first.column
        # In a list's item, a dash stands before the first key.
        starts_line = self._text.startswith(indent, line_start)
        start = self._above_comments(line_start, indent) + first.column if starts_line else first.index
        lines = (line + self._newline + indent for line in block_lines(added, self._step))
        return Splice(start, start, "".join(lines))

    def _above_comments(self, line_start: int, indent: str) -> int:
        """A comment right above a key is about that key, and stays with it."""
        while True:
            above = self._text.rfind("\n", 0, line_start - 1) + 1
            if not above or not self._text.startswith(f"{indent}#", above):
                return line_start
            line_start = above

    def _after_line(self, index: int, indent: str, added: Changes) -> Splice:
        line_end = re.compile(r"\r?\n|\Z").search(self._text, index)
        end = line_end.start() if line_end else index
        return Splice(
            end, end, "".join(self._newline + indent + line for line in block_lines(added, self._step))
        )

    def _add_flow(self, node: Any, added: Changes) -> Splice:
        first = node.value[0][0].start_mark
        if first.line == node.start_mark.line:
            text = json.dumps(added)[1:-1] + ", "
        else:
            line_break = self._newline + self._text[first.index - first.column : first.index]
            entries = (
                f"{json.dumps(name)}: {json.dumps(value, indent=self._step)},\n"
                for name, value in added.items()
            )
            text = "".join(entries).replace("\n", line_break)
        return Splice(first.index, first.index, text)

    def _insert_into_word(self, node: ScalarNode, new: str) -> Splice:
        """For a string that only gains some text in front of one of its words."""
        old, start = node.value, node.start_mark.index
        if len(new) <= len(old):
            return Splice(start, start, "")
        # The text goes before the first word of what both end with.
        position = len(old) - len(commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071 - these are no paths.
        position += len(old[position:]) - len(old[position:].lstrip())
        word = old[position:].split()[0]
        # Quoting and folding shift offsets, so count that word's occurrences from the end.
        places = list(re.finditer(re.escape(word), self._text[start : node.end_mark.index]))
        later = old[position:].count(word)
        at = start + places[-later].start() if later <= len(places) else start
        return Splice(at, at, new[position : position + len(new) - len(old)])


def _child(node: Node, step: str | int) -> Any:
    if isinstance(node, SequenceNode):
        return node.value[step] if isinstance(step, int) else None
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in reversed(pairs) if key.value == step), None)


def _merged(node: Node) -> list[Node]:
    return node.value if isinstance(node, SequenceNode) else [node]


def _is_empty(node: Node) -> bool:
    return not node.value or (
        isinstance(node, ScalarNode) and not node.style and plain_value(node.value) is None
    )
