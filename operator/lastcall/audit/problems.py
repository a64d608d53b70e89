"""What a rule reports, before a profile and exemptions have had their say."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from lastcall.audit.fields import Path
from lastcall.audit.inventory import Entry
from lastcall.model.audit import Severity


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


class Edit(NamedTuple):
    """Set a field. Where two edits give one field different numbers, the larger serves both."""

    path: Path
    value: Any


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    message: str
    fix: str
    severity: Severity | None = None
    """None: the rule's own."""
    container: str | None = None
    edits: tuple[Edit, ...] = ()
    """The fix, on the object of `place`."""
    safe: bool = False
    """The edits can be made without knowing the application."""


class Doubt(NamedTuple):
    """Something that the objects do not say."""

    message: str
