"""An object with the files that it comes from, and the options for rendering those."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, cast

from lastcall.model.base import KubeObject
from lastcall.objects.inventory.index import Entry, Origin


class Written(Origin, Protocol):
    @property
    def obj(self) -> KubeObject:
        """The whole object, as it would be applied."""

    unseen: str | None
    """Why it must not be edited, for a reason that its own text does not show."""


def written_of(entry: Entry) -> Written:
    """For an entry that came from a file."""
    return cast(Written, entry.origin)


@dataclass(frozen=True)
class RenderOptions:
    namespace: str | None = None
    """For objects that name none."""
    kube_version: tuple[int, int] | None = None
    values: Sequence[str] = ()
    """Values files for each chart that is rendered by itself."""
    sets: Sequence[str] = ()
    network: bool = False
    seconds: float = 60
    """The time limit of one run of helm or kustomize."""
    to_apply: bool = False
    """The objects will be applied, so none may be left out or stood in for."""
    running: set[int] = field(default_factory=set, compare=False)
    """The renderers' process ids, so that an interrupt can end them."""
