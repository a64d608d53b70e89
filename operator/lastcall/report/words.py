"""Formats numbers, and escapes users' text, for every report."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

# Controls, line separators, marks that reorder text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners obey `##[name]` anywhere in a line of a job's output, and `::name::` at its start.
_HASH_COMMAND = re.compile(r"##(?=(?:vso)?\[)")
_COLON_COMMAND = re.compile(r"^([^\S\n]*):(?=:[A-Za-z])", re.MULTILINE)

type Escape = Callable[[str], str]
"""Escapes one character."""


def as_python(character: str) -> str:
    return f"\\x{ord(character):02x}" if character in "#:" else ascii(character)[1:-1]


def as_json(character: str) -> str:
    return f"\\u{ord(character):04x}"


def as_entity(character: str) -> str:
    return f"&#{ord(character)};"


def printable(text: str) -> str:
    """One line, with characters that a terminal or a parser would act on written as escapes."""
    return text if text.isprintable() else printable_lines(text).replace("\n", "\\n")


def printable_lines(text: str, escape: Escape = as_python) -> str:
    """As `printable`, but line feeds stay."""
    return _UNPRINTABLE.sub(lambda found: escape(found[0]), text)


def without_commands(document: str, escape: Escape) -> str:
    """Escape anything that a CI runner would take for a command in its log."""
    document = _HASH_COMMAND.sub(lambda _: "#" + escape("#"), document)
    if "::" not in document:
        return document
    return _COLON_COMMAND.sub(lambda found: found[1] + escape(":"), document)


def inert_json(document: str) -> str:
    """Make JSON safe to print without changing its values. Encoders leave DEL and non-ASCII controls."""
    if not document.isascii() or "\x7f" in document:
        document = printable_lines(document, as_json)
    return without_commands(document, as_json)


def code_spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a message, each with whether it stood between backticks."""
    pieces = re.split("(?<!`)`([^`]+)`(?!`)", text)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def seconds(value: float) -> str:
    if 0 < abs(value) < 1:
        return f"{value * 1000:.{0 if abs(value) >= 0.01 else 1}f} ms"
    return f"{round(value, 1):,g} s"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def share(part: int, whole: int) -> str:
    """A percentage that is 0% only for none and 100% only for all."""
    if part == 0 or part >= whole:
        return "100%" if part else "0%"
    percent = 100 * part / whole
    return "<0.01%" if percent < 0.01 else f"{min(percent, 99.9):.{2 if percent < 1 else 1}f}%"
