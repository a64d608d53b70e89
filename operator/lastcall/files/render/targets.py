"""What can be rendered, and what comes of it."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lastcall.files.read.documents import Located, Source
from lastcall.files.read.inventories import gap
from lastcall.files.read.tree import Tree
from lastcall.files.read.written import RenderOptions, Written
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.model.audit import InputProblem
from lastcall.objects.inventory.index import Location

# Definitions of custom resources are often most of the output, and no rule reads them.
_UNREAD = re.compile(r"^kind: (CustomResourceDefinition|ClusterRole|Secret)\s*$", re.MULTILINE)


class RenderError(Exception):
    def __init__(self, reason: str, output: str = "", *, by_input: bool = False) -> None:
        super().__init__(reason)
        self.output = output
        """What the tool printed. It may hold secrets, so it goes to stderr and into no result."""
        self.by_input = by_input or not output
        """It would fail even with the parts that were left out."""


@dataclass(eq=False)
class Rendered:
    target: Target
    inputs: set[Path]
    objects: list[Written] = field(default_factory=list)
    not_checked: list[InputProblem] = field(default_factory=list)
    """The parts that were left out."""
    error: RenderError | None = None

    def leave_out(self, place: Location, message: str, reason: str) -> None:
        self.not_checked.append(gap(place, message, reason))


@dataclass(kw_only=True, eq=False)
class Target(ABC):
    """Objects that are deployed together, and so are judged together."""

    name: str
    """Its workloads' `origin`."""
    place: Location
    """Where it is declared."""
    folder: Path
    namespace: str | None = None
    """For objects that name none."""
    gitops: bool = False
    """Flux, Argo CD or helmfile deploys it."""

    def render(self, tree: Tree, options: RenderOptions) -> Rendered:
        rendered = Rendered(self, self.inputs(tree))
        with tempfile.TemporaryDirectory(prefix="lastcall-") as name:
            try:
                self._render(rendered, tree, Path(name).resolve(), options)
            except RenderError as error:
                rendered.error = error
            except OSError as error:
                rendered.error = RenderError(f"its files cannot be copied: {error.strerror}")
        return rendered

    @abstractmethod
    def inputs(self, tree: Tree) -> set[Path]:
        """The real paths of the files, and of the kustomizations' and charts' folders, that go into it."""

    @abstractmethod
    def _render(self, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions) -> None:
        """Fill in `rendered`. `scratch` is an empty folder."""


def parse_output(
    output: bytes, options: RenderOptions, edit: Callable[[str], str] = str
) -> Iterator[Located]:
    for document in Source("", output).documents():
        if options.to_apply or not _UNREAD.search(document.text):
            try:
                for edited in Source("", edit(document.text).encode()).documents():
                    yield from edited.objects()
            except UnreadableError as error:
                raise RenderError("what it renders is not valid YAML", str(error)) from error
