"""One YAML document as kubectl reads it, with the line of every key.

kubectl's parser is a port of libyaml, so libyaml's events give its syntax. Its values differ from
PyYAML's, and are built here.
"""

import re
from functools import lru_cache
from math import isfinite
from typing import Any, NamedTuple

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

DEEPEST_NESTING = 200
MOST_GROWTH_BY_ALIASES = 50

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_INTEGER = re.compile(r"([-+]?)(0[xX][0-9a-fA-F]{1,16}|0[oO]?[0-7]{1,22}|0[bB][01]{1,64}|0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_RESOLVED_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
_NO_KEY: Any = object()
_MERGE: Any = object()


class UnreadableError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line
        """From 0, within the document."""


type KeyLines = dict[str, int]


class Parsed(NamedTuple):
    """The lines stand beside the value, since plain dicts are the quickest to build and to pickle."""

    value: Any
    mappings: list[dict[str, Any]]
    """All that are in the value."""
    lines: list[KeyLines]
    """For each of those."""


@lru_cache(maxsize=4096)
def plain_value(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if found := _INTEGER.fullmatch(digits):
        return int(digits, 8 if found[2].isdecimal() and found[2][0] == "0" else 0)
    if _FLOAT.fullmatch(digits) and isfinite(value := float(digits)):
        # On its way through JSON, 30.0 becomes 30.
        return int(value) if value.is_integer() else value
    return text


def parse(text: str) -> Parsed:
    try:
        return _build(yaml.CBaseLoader(text), len(text))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        # What is never closed is noticed only at the end, far from where it began.
        context = error.context or ""
        if error.context_mark and ("flow" in context or "scanning a" in context):
            mark = error.context_mark
        message = " ".join(filter(None, (error.problem, error.context)))
        raise UnreadableError(message, mark.line if mark else 0) from None
    except yaml.reader.ReaderError as error:
        raise UnreadableError(error.reason, text.encode()[: error.position].count(b"\n")) from None


def _build(parser: Any, length: int) -> Parsed:  # noqa: C901 - a call per event would double the time.
    root: list[Any] = []
    parent: Any = root
    key = _NO_KEY
    lines: KeyLines = {}
    mappings: list[dict[str, Any]] = []
    lines_by_id: dict[int, KeyLines] = {}
    stack: list[tuple[Any, KeyLines, Any, str | None, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    aliased = 0  # The characters that aliases have stood for.
    value: Any
    for event in iter(parser.get_event, None):
        kind = type(event)
        if kind is ScalarEvent:
            plain = event.tag in _RESOLVED_TAGS if event.tag else not event.style
            value = plain_value(event.value) if plain else event.value
            if event.anchor:
                anchors[event.anchor] = value, len(event.value)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if len(stack) >= DEEPEST_NESTING:
                raise UnreadableError(f"nested deeper than {DEEPEST_NESTING} levels", event.start_mark.line)
            stack.append((parent, lines, key, event.anchor, event.start_mark.index + aliased))
            key = _NO_KEY
            if kind is MappingStartEvent:
                mappings.append(parent := {})
                lines = lines_by_id[id(parent)] = {}
            else:
                parent = []
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = parent
            parent, lines, key, anchor, before = stack.pop()
            if anchor:
                anchors[anchor] = value, event.end_mark.index + aliased - before
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                raise UnreadableError(
                    "an alias has no anchor; quote a value that starts with *", event.start_mark.line
                )
            value, size = anchors[event.anchor]
            aliased += size
            if aliased > MOST_GROWTH_BY_ALIASES * length:
                message = f"aliases make the document over {MOST_GROWTH_BY_ALIASES} times as long"
                raise UnreadableError(message, event.start_mark.line)
        elif kind is DocumentStartEvent and root:
            raise UnreadableError("lines must end with LF or CRLF", event.start_mark.line)
        else:
            continue
        if type(parent) is list:
            parent.append(value)
        elif key is _NO_KEY:
            key = value if type(value) is str and value != "<<" else _odd_key(value, event)
            if key == "kind" and key in parent and len(stack) == 1:
                raise UnreadableError("a second kind; is a `---` missing above it?", event.start_mark.line)
            lines[key] = event.start_mark.line
        else:
            if key is _MERGE:
                _merge(parent, value, lines.pop(key), lines_by_id)
            else:
                parent[key] = value
            key = _NO_KEY
    return Parsed(root[0] if root else None, mappings, list(lines_by_id.values()))


def _odd_key(value: Any, event: Any) -> Any:
    if value == "<<":
        return value if getattr(event, "style", None) else _MERGE
    if isinstance(value, dict | list | None):
        raise UnreadableError("a key must be text", event.start_mark.line)
    return str(value).lower()


def _merge(target: dict[str, Any], value: Any, line: int, lines_by_id: dict[int, KeyLines]) -> None:
    """As in kubectl, and unlike the YAML specification, a merge overrides the keys above it."""
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise UnreadableError("<< takes a mapping or a list of mappings", line)
        target.update(source)
        lines_by_id[id(target)].update(lines_by_id[id(source)])
