"""What a rule reports, before a profile and exemptions have had their say."""

from typing import Any, NamedTuple

from lastcall.model.audit import Severity
from lastcall.objects.fields.paths import Path
from lastcall.objects.inventory.places import Place

SINGLE_WRITER_ADVICE = (
    "Let clients reconnect and retry, and restart it at a quiet time. To avoid the pause, use the product's "
    "own replication and failover: plain copies would each hold different data, or write to one volume."
)


class Edit(NamedTuple):
    """Set a field. Where two edits give one field different numbers, the larger serves both."""

    path: Path
    value: Any


class Problem(NamedTuple):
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
