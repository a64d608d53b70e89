"""A field of an object, and a setting that was read from one."""

from collections.abc import Callable
from typing import NamedTuple

from lastcall.objects.fields.paths import Path, duration
from lastcall.objects.inventory.images import SourceLine
from lastcall.objects.inventory.index import Entry


class Place(NamedTuple):
    entry: Entry
    path: Path = ()
    line: SourceLine | None = None
    """Where the value is really written, if the field only names the image that holds it."""

    def at(self, *steps: str | int) -> Place:
        return Place(self.entry, self.path + steps)


class Setting(NamedTuple):
    name: str
    value: float | None
    """None: it is set to something that cannot be seen or read."""
    place: Place
    default: bool = False
    unreadable: bool = False
    """It can be seen, and is no number."""


class Option(NamedTuple):
    """A flag, a variable or a line of a configuration file, as it is written."""

    name: str
    text: str | None
    """None: it cannot be seen."""
    place: Place

    def setting(self, parse: Callable[[object], float | None] = duration) -> Setting:
        value, seen = parse(self.text), self.text is not None and "$" not in self.text
        return Setting(self.name, value, self.place, unreadable=seen and value is None)


def value_or_zero(setting: Setting | None) -> float:
    return setting.value if setting and setting.value else 0
