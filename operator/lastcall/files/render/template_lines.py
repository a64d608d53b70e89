"""Find a rendered field's line in its Helm template, which is no YAML until it is rendered."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lastcall.objects.fields import Path, dig

_KEY = re.compile(r"( *)(- +)?([\w./-]+):(?:\s|$)")


def find_line(lines: Sequence[str], obj: Any, path: Path) -> int:
    """The line of the field, or of the nearest one above it that the template spells out. From 1."""
    kinds = [number for number, line in enumerate(lines) if line.startswith("kind:")]
    at = next((number for number in kinds if str(obj.get("kind")) in lines[number]), next(iter(kinds), 0))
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
