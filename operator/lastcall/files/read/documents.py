"""A file's text, the documents in it, and the objects in those."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lastcall.audit.forks import in_forks
from lastcall.files.read.yaml_values import KeyLines, Parsed, UnreadableError, parse
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.inventory.index import Location

STDIN = "-"

_SEPARATOR = re.compile(r"\n\ufeff?(?=---(?:\s|\Z))")
_INNER_BOM = re.compile(r"(\r?\n)\ufeff")
_PREAMBLE = re.compile(r"(?:(?:[ \t\r]*+(?:#.*)?|%.*)\n)*+")
_HELM_SOURCE = re.compile(r"^# Source: (\S+)", re.MULTILINE)
_HEADER = re.compile(r"(?:\s*+(?:#.*|---))*+")
_GENERATED = re.compile(
    r"do not (?:manually )?(?:edit|modify)|don't (?:edit|modify)|@generated|auto-?generated"
    r"|\bgenerated (?:by|from|with|using|file|code|auto)|(?:file|manifest) (?:is|was) (?:\w+ )?generated",
    re.IGNORECASE,
)
_JSON_START = re.compile(r'\s*(?=\{\s*")')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_KINDLESS_OBJECT = {"apiVersion", "metadata", "spec"}
# A longer line may be a whole JSON document, whose start says nothing of the field.
_LONGEST_EXCERPT = 160


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes

    @property
    def encoding(self) -> str:
        return json.detect_encoding(self.data)

    @cached_property
    def text(self) -> str:
        return self.data.decode(self.encoding, errors="replace")

    @cached_property
    def round_trips(self) -> bool:
        return self.encode(self.text) == self.data

    @cached_property
    def is_generated(self) -> bool:
        """Whether the comments at the top say so."""
        header = _HEADER.match(self.text)
        return bool(header and _GENERATED.search(header[0]))

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def location(self, line: int) -> Location:
        text = self.lines[line - 1] if line <= len(self.lines) else ""
        return Location(self.name, line, text.rstrip() if 0 < len(text) <= _LONGEST_EXCERPT else None)

    def documents(self) -> Iterator[Document]:
        """Split before parsing, as kubectl does, so that a broken document costs no other."""
        text, start, line = self.text, 0, 1
        ends = _json_ends(text) or [found.end() for found in _SEPARATOR.finditer(text)]
        # Comments and directives at the top belong to the first document.
        if ends and _PREAMBLE.fullmatch(text, 0, ends[0]):
            del ends[0]
        for end in (*ends, len(text)):
            if start < end:
                yield Document(self, start, end, line)
                start, line = end, line + text.count("\n", start, end)


def _json_ends(text: str) -> list[int]:
    """JSON documents follow each other with nothing between them."""
    ends = [0]
    # Only the ends matter, so `len` stands in for building each value.
    decoder = json.JSONDecoder(object_pairs_hook=len, parse_int=len)
    try:
        while start := _JSON_START.match(text, ends[-1]):
            ends.append(decoder.raw_decode(text, start.end())[1])
    except ValueError, RecursionError:
        return []
    return [] if text[ends[-1] :].strip() else ends[1:]


@dataclass(slots=True, eq=False)
class Document:
    source: Source
    start: int
    end: int
    first_line: int
    _parsed: Parsed | None = field(default=None, init=False, repr=False)
    _lines_by_id: dict[int, KeyLines] | None = field(default=None, init=False, repr=False)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def parsed(self) -> Any:
        """Raises UnreadableError."""
        self._parsed = self._parsed or parse(parseable(self.text))
        return self._parsed.value

    @staticmethod
    def parse_ahead(documents: Sequence[Document]) -> None:
        """Parse on all cores. A broken document says so only when its value is asked for."""
        for document, parsed in zip(documents, in_forks(_parsed_if_valid, documents), strict=True):
            document._parsed = parsed

    def objects(self) -> Iterator[Located]:
        """The objects in it; for a List, its items. Raises UnreadableError."""
        text, value = self.text, self.parsed()
        helm = _HELM_SOURCE.search(text) if "# Source: " in text else None
        waiting: list[tuple[Any, Path]] = [(value, ())]
        for item, path in waiting:
            if isinstance(item, list) and not path:
                waiting += ((inner, (index,)) for index, inner in enumerate(item) if isinstance(inner, dict))
            elif isinstance(item, dict) and str(item.get("kind")).endswith("List") and "items" in item:
                if not isinstance(item["items"] or [], list):
                    raise UnreadableError("items must be a list", self._key_lines()[id(item)]["items"])
                waiting += _items(item, path)
            elif isinstance(item, dict) and ("kind" in item or item.keys() >= _KINDLESS_OBJECT):
                yield Located(self, value, path, item, helm[1] if helm else None)

    def locate(self, value: Any, path: Path) -> Location:
        """The line of a field under one of this document's values, or of the nearest that exists above it."""
        lines_of = self._key_lines().get
        line = _line_of(lines_of(id(value), {}), "kind")
        for step in path:
            if (lines := lines_of(id(value))) and step in lines:
                line, value = lines[step], value.get(step)
            elif lines := lines_of(id(value := dig(value, step))):
                line = _line_of(lines, "name")
        return self.source.location(self.first_line + line)

    def _key_lines(self) -> dict[int, KeyLines]:
        """By the `id` of each mapping."""
        if self._lines_by_id is None and (parsed := self._parsed):
            self._lines_by_id = dict(zip(map(id, parsed.mappings), parsed.lines, strict=True))
        return self._lines_by_id or {}


def _parsed_if_valid(document: Document) -> Parsed | None:
    try:
        return parse(parseable(document.text))
    except UnreadableError:
        return None


def _line_of(lines: KeyLines, key: str) -> int:
    """The line of this key, or else the mapping's first."""
    return lines[key] if key in lines else min(lines.values(), default=0)


def parseable(text: str) -> str:
    """Without the BOMs of joined files, or JSON's surrogate pairs, which YAML lacks. No offset changes."""
    if "\ufeff" in text:
        text = _INNER_BOM.sub(r" \1", text)
    return _SURROGATE_ESCAPE.sub(r"\\ufffd", text) if "\\u" in text and _JSON_START.match(text) else text


def _items(listing: KubeObject, path: Path) -> Iterator[tuple[Any, Path]]:
    for index, item in enumerate(listing["items"] or []):
        # The API server's typed lists name the kind only once.
        if isinstance(item, dict) and "kind" not in item:
            item = dict(item, kind=listing["kind"].removesuffix("List"), apiVersion=listing.get("apiVersion"))
        yield item, (*path, "items", index)


@dataclass(slots=True, eq=False)
class Located:
    """An object, and where it is written."""

    document: Document
    root: Any
    """The whole document's value."""
    path: Path
    """From the root to the object."""
    obj: KubeObject
    template: str | None
    unseen: str | None = None

    @property
    def file(self) -> str:
        return self.document.source.name

    @property
    def deployed_by(self) -> str:
        return self.file

    @property
    def written_name(self) -> str:
        return str(dig(self.obj, "metadata", "name"))

    @property
    def read_only(self) -> str | None:
        if self.document.source.is_generated or (self.template and self.file != STDIN):
            return "the file is generated, so change what generates it"
        return self.unseen

    def locate(self, path: Path) -> Location:
        return self.document.locate(dig(self.root, *self.path), path)
