"""Find a rendered field's line in its Helm template, which is no YAML until it is rendered."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from lastcall.objects.fields.paths import Path, dig

_KEY = re.compile(r"( *)(- +)?([\w./-]+):(?:\s|$)")
_ACTION = re.compile(r"\{\{.*?\}\}")


def find_line(lines: Sequence[str], obj: Any, path: Path, alike: Sequence[str]) -> int:
    """The line of the field, or of the nearest one above it that the template spells out. From 1.

    `alike` names the objects of this kind that the template rendered, in their order.
    """
    at = _kind_line(lines, obj, alike)
    start, column, value = at, -1, obj
    for step in path:
        inside = list(_keys_under(lines, start, column))
        if isinstance(step, int):
            dashes = [(number, indent) for number, indent, dash, _ in inside if dash]
            items = [each for each in dashes if each[1] == min(indent for _, indent in dashes)]
            name = re.compile(rf"""name: ["']?{re.escape(str(dig(value, step, "name")))}["']?\s*$""")
            named = [each for each in items if name.search(lines[each[0]])]
            if not (chosen := named or items[step : step + 1] or items[-1:]):
                break
            at, start, column = chosen[0][0], chosen[0][0], chosen[0][1] - 1
        else:
            nearest = min((indent for _, indent, _, _ in inside), default=0)
            if not (
                chosen := [(n, indent) for n, indent, _, key in inside if (key, indent) == (step, nearest)]
            ):
                break
            at, start, column = chosen[0][0], chosen[0][0] + 1, chosen[0][1]
        value = dig(value, step)
    return at + 1


def _kind_line(lines: Sequence[str], obj: Any, alike: Sequence[str]) -> int:
    """Which of a template's documents became this object."""
    kinds = [number for number, line in enumerate(lines) if line.startswith("kind:")]
    kind, name = re.compile(rf"\b{re.escape(str(obj.get('kind')))}\b"), str(dig(obj, "metadata", "name"))
    found = [n for n in kinds if kind.search(lines[n])] or [n for n in kinds if "{{" in lines[n]] or kinds
    if len(found) < 2:
        return next(iter(found), 0)
    # Conditions and loops may change the order, so it only breaks a tie.
    in_order = found[alike.index(name)] if len(alike) == len(found) and name in alike else None
    return max(found, key=lambda number: (_spelt_out(lines, number, name), number == in_order))


def _spelt_out(lines: Sequence[str], start: int, name: str) -> int:
    """How many letters of a name the document at `start` has outside its actions. -1: it has another name."""
    line = next((n for n, _, _, key in _keys_under(lines, start, -1) if key == "name"), None)
    text = "" if line is None else lines[line].partition(":")[2].partition(" #")[0].strip().strip("\"'")
    parts = _ACTION.split(text or "{{}}")
    return len("".join(parts)) if fnmatchcase(name, "*".join(parts)) else -1


def _keys_under(lines: Sequence[str], start: int, column: int) -> Iterator[tuple[int, int, bool, str]]:
    """The line, column, dash and name of each key from `start` on, while they are right of `column`."""
    for number in range(start, len(lines)):
        if found := _KEY.match(lines[number]):
            ends_item = found[2] and found.start(3) == column + 1 and number > start
            if found.start(3) <= column or ends_item:
                return
            yield number, found.start(3), bool(found[2]), found[3]
        elif lines[number].startswith("---"):
            return
