"""A field of an object, and a setting that was read from one."""

from typing import NamedTuple

from lastcall.objects.fields import Path
from lastcall.objects.inventory import Entry


class Place(NamedTuple):
    entry: Entry
    path: Path = ()

    def at(self, *steps: str | int) -> "Place":
        return Place(self.entry, (*self.path, *steps))


class Setting(NamedTuple):
    name: str
    value: float | None
    """None: it is set to something that cannot be seen or read."""
    place: Place
    default: bool = False
    unreadable: bool = False
    """It can be seen, and is no number."""


def value_or_zero(setting: Setting | None) -> float:
    return setting.value if setting and setting.value else 0
