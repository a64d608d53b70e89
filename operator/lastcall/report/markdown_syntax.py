"""Writes GitHub-flavoured Markdown in which users' text stays text."""

import re
from collections.abc import Iterable

from lastcall.model.plural import count
from lastcall.report.words import code_spans, printable, printable_lines

_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# Markup, and what GitHub makes links, lists or emoji of.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|:(?=[^\s\d])|(?<=www)\.|^[-+=]", re.IGNORECASE)


def details(summary: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *blocks, "</details>"] if blocks else []


def as_many_as_fit(items: Iterable[str], total: int, room: int) -> list[str]:
    kept: list[str] = []
    for item in items:
        room -= len(item) + 2
        if room < 0:
            return [
                *kept,
                f"{count(total - len(kept), 'other')} did not fit here. The JSON result has them all.",
            ]
        kept.append(item)
    return kept


def code_block(code: str, language: str = "text") -> str:
    fence = _longer_backticks(code, 3)
    return f"{fence}{language}\n{printable_lines(code.expandtabs(4)).rstrip()}\n{fence}"


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [header, ["---"] * len(header), *([escape(cell) for cell in row] for row in rows)]
    return ["\n".join(f"| {' | '.join(line)} |" for line in lines)] if rows else []


def prose(text: str) -> str:
    return "".join(
        inline_code(piece) if is_code else escape(piece) for piece, is_code in code_spans(text.strip())
    )


def escape(text: str) -> str:
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text)))
    # Escaping does not stop GitHub from notifying an @name, but a zero-width space does.
    return escaped.replace("@", "@&#8203;")


def inline_code(text: str) -> str:
    fence = _longer_backticks(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}" if text else ""


def _longer_backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
