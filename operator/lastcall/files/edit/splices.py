"""Turn edits of an object into the smallest changes to its text."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from lastcall.audit.patches import block_lines, scalar_text
from lastcall.files.read.documents import parseable
from lastcall.files.read.yaml_values import UnreadableError, parse
from lastcall.objects.fields.paths import Path, dig

_WORDS = re.compile(r"[\w ]+")
_LINE_END = re.compile(r"\r?\n")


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

    def is_shared(self, path: Path) -> bool:
        """Whether an alias or a merge key leads to this part, so that a change would show elsewhere."""
        node = self._root
        for step in path:
            parent, node = node, _child(node, step)
            if node is None:
                return _child(parent, "<<") is not None
            if self._uses[id(node)] > 1:
                return True
        return False

    def edited(self, old: Any, new: Any) -> str:
        """`old` is the text's value, and `new` the one that it should have."""
        pieces, position = [], 0
        for start, end, text in sorted(self._splices(self._root, old, new), key=lambda splice: splice.start):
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

    def _splices(self, node: Any, old: Any, new: Any) -> Iterator[Splice]:
        """For a mapping or a list that has entries, and keeps some."""
        if isinstance(new, list):
            yield from self._list_splices(node, old, new)
            return
        added = {key: value for key, value in new.items() if key not in old}
        removed = [pair for pair in node.value if pair[0].value in old and pair[0].value not in new]
        if removed and node.flow_style:
            yield self._replace(node, new)
            return
        for key, value in new.items():
            if key in old and old[key] is not value and old[key] != value:
                yield from self._value_splices(node, key, old[key], value)
        if added:
            yield self._add_flow(node, added) if node.flow_style else self._add_block(node, added, removed)
        yield from (self._remove(key.start_mark, _end(value, self._text)) for key, value in removed)

    def _value_splices(self, node: Any, key: str, old: Any, new: Any) -> Iterator[Splice]:
        child = _child(node, key)
        if _keeps_entries(old, new):
            yield from self._splices(child, old, new)
        elif isinstance(child, ScalarNode) and old is not None and not isinstance(new, dict):
            yield self._replace(child, new)
        else:
            yield from self._fill(node, key, new)

    def _list_splices(self, node: Any, old: list[Any], new: list[Any]) -> Iterator[Splice]:
        names = [dig(item, "name") for item in new]
        kept = [index for index, item in enumerate(old) if len(new) >= len(old) or dig(item, "name") in names]
        if node.flow_style and len(new) != len(old):
            yield self._replace(node, new)
            return
        for index, value in zip(kept, new, strict=False):
            item = node.value[index]
            if old[index] == value:
                continue
            if _keeps_entries(old[index], value):
                yield from self._splices(item, old[index], value)
            else:
                yield self._insert_into_word(item, value) or self._replace(item, value)
        dash = " " * (
            self._text.rfind("-", 0, node.value[0].start_mark.index) - self._line_start(node.value[0])
        )
        for index in sorted(set(range(len(old))).difference(kept)):
            item = node.value[index]
            yield Splice(self._line_start(item), self._next_line(_end(item, self._text)), "")
        end = self._line_end(_end(node.value[-1], self._text))
        for value in new[len(kept) :]:
            lines = block_lines(value, self._step) if isinstance(value, dict) else [scalar_text(value)]
            text = "".join(
                f"{self._newline}{dash}{'  ' if n else '- '}{line}" for n, line in enumerate(lines)
            )
            yield Splice(end, end, text)

    def _replace(self, node: Any, value: Any) -> Splice:
        in_json = self._root.start_mark.index == node.start_mark.index or self._text.lstrip()[:1] in "{["
        text = json.dumps(value, ensure_ascii=False) if in_json else scalar_text(value)
        return Splice(node.start_mark.index, _end(node, self._text), text)

    def _remove(self, key: Any, end: int) -> Splice:
        start = key.index - key.column
        if self._text[start : key.index].strip():
            # The next key moves up to the dash of a list's item.
            return Splice(key.index, self._next_line(end) + key.column, "")
        return Splice(start, self._next_line(end), "")

    def _fill(self, node: Any, name: str, value: Any) -> Iterator[Splice]:
        """Give a key a value in place of all that it has."""
        key, child = next(pair for pair in reversed(node.value) if pair[0].value == name)
        start = self._text.index(":", key.end_mark.index) + 1
        end = max(start, _end(child, self._text))
        lines = block_lines({"key": value}, self._step)[1:]
        if node.flow_style or not lines:
            yield Splice(start, end, f" {json.dumps(value, ensure_ascii=False)}")
        else:
            yield Splice(start, end, "")
            yield self._after_line(end, " " * key.start_mark.column, lines)

    def _add_block(self, node: Any, added: dict[str, Any], removed: list[Any]) -> Splice:
        first = next(pair for pair in node.value if pair not in removed)[0].start_mark
        indent = " " * first.column
        one_liners = [
            value
            for key, value in node.value
            if isinstance(value, ScalarNode)
            and (key, value) not in removed
            and key.start_mark.line == value.start_mark.line == value.end_mark.line
        ]
        if one_liners:
            return self._after_line(one_liners[-1].end_mark.index, indent, block_lines(added, self._step))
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

    def _after_line(self, index: int, indent: str, lines: Iterable[str]) -> Splice:
        end = self._line_end(index)
        return Splice(end, end, "".join(self._newline + indent + line for line in lines))

    def _line_start(self, node: Node) -> int:
        return node.start_mark.index - node.start_mark.column

    def _line_end(self, index: int) -> int:
        return found.start() if (found := _LINE_END.search(self._text, index)) else len(self._text)

    def _next_line(self, index: int) -> int:
        return self._text.find("\n", index) + 1 or len(self._text)

    def _add_flow(self, node: Any, added: dict[str, Any]) -> Splice:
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

    def _insert_into_word(self, node: Node, new: Any) -> Splice | None:
        """For a string that only gains some text in front of one of its words."""
        old, start = node.value, node.start_mark.index
        if not (isinstance(old, str) and isinstance(new, str) and len(new) > len(old)):
            return None
        # The text goes before the first word of what both end with.
        position = len(old) - len(commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071 - these are no paths.
        position += len(old[position:]) - len(old[position:].lstrip())
        gained = new[position : position + len(new) - len(old)]
        if (
            not old[position:]
            or old[:position] + gained + old[position:] != new
            or not _WORDS.fullmatch(gained)
        ):
            return None
        word = old[position:].split()[0]
        # Quoting and folding shift offsets, so count that word's occurrences from the end.
        places = list(re.finditer(re.escape(word), self._text[start : node.end_mark.index]))
        later = old[position:].count(word)
        at = start + places[-later].start() if later <= len(places) else start
        return Splice(at, at, gained)


def says(text: str, value: Any) -> bool:
    """Whether an edited document reads as it was meant to."""
    try:
        return bool(parse(parseable(text)).value == value)
    except UnreadableError:
        return False


def _child(node: Node, step: str | int) -> Any:
    if isinstance(node, SequenceNode):
        return node.value[step] if isinstance(step, int) else None
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in reversed(pairs) if key.value == step), None)


def _keeps_entries(old: Any, new: Any) -> bool:
    """Whether a mapping or a list can be edited entry by entry."""
    if isinstance(old, dict) and isinstance(new, dict):
        return not new.keys().isdisjoint(old)
    if isinstance(old, list) and isinstance(new, list) and old and new:
        return len(new) >= len(old) or all(dig(item, "name") for item in new)
    return False


def _end(node: Any, text: str) -> int:
    """Where its last word ends. The end mark of a block is past the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    start: int = node.start_mark.index
    return start + len(text[start : node.end_mark.index].rstrip())
