"""From paths to inventories: one for the plain files, and one for each chart, overlay and GitOps object."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lastcall.files.read.documents import STDIN, Source
from lastcall.files.read.inputs import find_sources
from lastcall.files.read.inventories import Gaps, gap, inventory_of, read_objects
from lastcall.files.read.ownership import Ownership
from lastcall.files.read.sources import (
    RENDERED_FROM,
    chart_of,
    is_helmfile,
    mentions_gitops,
)
from lastcall.files.read.tree import Tree, is_file, is_folder, real
from lastcall.files.read.unsupported import WORKLOAD_TEMPLATE
from lastcall.files.read.written import RenderOptions, Written, written_of
from lastcall.model.audit import InputProblem
from lastcall.objects.fields.kinds import WORKLOAD_KINDS
from lastcall.objects.fields.unknown_fields import unknown_fields
from lastcall.objects.inventory.index import Entry, Inventory

if TYPE_CHECKING:
    from lastcall.files.render.discovery import Renders
    from lastcall.files.render.targets import Rendered

_WORKLOAD_KIND = re.compile("|".join(WORKLOAD_KINDS))


@dataclass(frozen=True)
class Input:
    """The files that the user named, and how to render them."""

    sources: Sequence[Source]
    options: RenderOptions = field(default_factory=RenderOptions)
    folders: Sequence[Path] = ()
    unread: Gaps = field(default_factory=Gaps)
    prepare: Callable[[Inventory], None] | None = None
    """Gives each inventory what is known from elsewhere."""
    only: set[Path] | None = None
    """Where `sources` hold a whole repository: the files that matter."""
    ownership: Ownership = field(default_factory=lambda: Ownership(()))


@dataclass(eq=False)
class Unit:
    """Objects that are judged together."""

    inventory: Inventory
    objects: Sequence[Written]
    rendered: Rendered | None = None
    """None for the plain files."""


@dataclass
class Manifests(Gaps):
    input: Input = field(kw_only=True)
    tree: Tree = field(kw_only=True)
    units: list[Unit] = field(default_factory=list)
    """The first holds the plain files."""
    renders: list[Rendered] = field(default_factory=list)
    """Those that failed too."""
    unseen: dict[Path, str] = field(default_factory=dict)
    """Files and folders that are deployed in a way that could not be seen, each with the reason."""
    _obstacles: dict[str, str | None] = field(default_factory=dict)

    def source(self, name: str) -> Source:
        source = self.tree.source(real(name))
        assert source
        return source

    def is_given(self, name: str) -> bool:
        """Whether a file is under the given paths, or is used by what is."""
        only, file = self.input.only, Path(name)
        return only is None or name == STDIN or not only.isdisjoint((real(file), *real(file).parents))

    def why_not_to_edit(self, name: str) -> str | None:
        if not self.is_given(name):
            return f"{name} is outside the given paths"
        if name not in self._obstacles:
            file = real(name)
            unseen = next(filter(None, map(self.unseen.get, (file, *file.parents))), None)
            self._obstacles[name] = self.input.ownership.why_foreign(file) or unseen
        return self._obstacles[name]

    def workloads(self) -> list[tuple[Inventory, Entry]]:
        return [(unit.inventory, entry) for unit in self.units for entry in unit.inventory.workloads()]

    def tool_messages(self) -> Iterator[str]:
        """What failed renderers printed. It may hold secrets, so it is for stderr only."""
        failed = (each for each in self.renders if each.error and each.error.output)
        return (f"{each.target.name}: {each.error.output.strip()}" for each in failed if each.error)

    def reloaded(self, edited: Sequence[Source] = (), given: Input | None = None) -> Manifests:
        """With some files changed, or other input. Only what that touches is rendered again."""
        given, new = given or self.input, {source.name: source for source in edited}
        stale = set(map(real, new))
        reusable = {
            repr(each.target): each
            for each in self.renders
            if each.inputs.isdisjoint(stale) and each.target.place.file not in new
        }
        sources = [new.get(source.name, source) for source in given.sources]
        return load(replace(given, sources=sources), self.tree.edited(edited), reusable)


def read_files(paths: Sequence[str], options: RenderOptions | None = None) -> Input:
    found, folders = find_sources(paths), [real(path) for path in paths if is_folder(path)]
    return Input(found.sources, options or RenderOptions(), folders, found, ownership=found.ownership)


def load(given: Input, tree: Tree | None = None, reusable: dict[str, Rendered] | None = None) -> Manifests:
    sources = given.sources
    tree = tree or Tree(sources, absolute=all(Path(source.name).is_absolute() for source in sources[:1]))
    manifests = Manifests(list(given.unread.problems), input=given, tree=tree)
    if any(
        Path(each.name).name in RENDERED_FROM or mentions_gitops(each) or is_helmfile(each.name)
        for each in sources
    ):
        from lastcall.files.render.discovery import Discovery

        renders = Discovery(tree, sources, given.folders, given.options, reusable or {}, given.only).run()
        _add_renders(manifests, renders)
        sources, manifests.unseen = list(_plain(sources, renders)), renders.unseen
    if given.only is not None:
        sources = [each for each in sources if each.name == STDIN or real(each.name) in given.only]
    plain = read_objects(sources, manifests)
    manifests.units.insert(0, Unit(inventory_of(plain, given.options.namespace, manifests), plain))
    for unit in manifests.units:
        unit.inventory.kube_version = given.options.kube_version
        if given.prepare:
            given.prepare(unit.inventory)
        for entry in unit.inventory.workloads():
            written = written_of(entry)
            written.unseen = manifests.why_not_to_edit(written.file) or _to_correct_first(entry)
    # An overlay or a GitOps object may deploy a file that looked like a fixture.
    used = {path for each in manifests.renders for path in each.inputs}
    manifests.not_checked += (each for each in given.unread.not_checked if real(str(each.file)) not in used)
    manifests.problems, manifests.not_checked = _unique(manifests.problems), _unique(manifests.not_checked)
    return manifests


def _to_correct_first(entry: Entry) -> str | None:
    """A new hook or grace period must not stand beside a misspelt one, which holds what was meant."""
    path = next(unknown_fields(entry.obj), None)
    return f"first correct {path[-1]}, which Kubernetes does not read" if path else None


def _plain(sources: Sequence[Source], renders: Renders) -> Iterator[Source]:
    charts = {real(Path(each.name).parent) for each in sources if Path(each.name).name == "Chart.yaml"}
    for source in sources:
        file = real(source.name)
        is_values = file.parent in charts and "\nmetadata:" not in f"\n{source.text}"
        if source.name == STDIN or not (file in renders.used or is_values or chart_of(file) in charts):
            yield source


def _add_renders(manifests: Manifests, renders: Renders) -> None:
    from lastcall.files.render.helm import Chart

    manifests.renders = renders.results
    manifests.not_checked += renders.not_checked
    templates = _workload_templates(manifests.input.sources)
    for rendered in renders.results:
        target = rendered.target
        manifests.not_checked += rendered.not_checked
        if rendered.error:
            failure = gap(target.place, f"{target.name} was not rendered: {rendered.error}", "not-rendered")
            # A patch cannot apply to what was left out, and that is no fault of the input.
            lacks_parts = rendered.not_checked and not rendered.error.by_input
            (manifests.not_checked if lacks_parts else manifests.problems).append(failure)
            continue
        inventory = inventory_of(
            rendered.objects, target.namespace or manifests.input.options.namespace, manifests
        )
        manifests.units.append(Unit(inventory, rendered.objects, rendered))
        if isinstance(target, Chart) and target.folder in templates:
            manifests.not_checked += _turned_off(rendered, templates[target.folder], manifests.input.options)


def _workload_templates(sources: Sequence[Source]) -> dict[Path, list[Path]]:
    """By chart."""
    found: dict[Path, list[Path]] = {}
    for source in sources:
        if "templates" in source.name:
            file = real(source.name)
            chart = next((each.parent for each in file.parents if each.name == "templates"), None)
            if chart and WORKLOAD_TEMPLATE.search(source.text) and is_file(chart / "Chart.yaml"):
                found.setdefault(chart, []).append(file)
    return found


def _turned_off(rendered: Rendered, templates: list[Path], options: RenderOptions) -> Iterator[InputProblem]:
    target = rendered.target
    workloads = [each for each in rendered.objects if _WORKLOAD_KIND.search(str(each.obj.get("kind")))]
    if not workloads:
        yield gap(target.place, "its values turn every workload off; see --values", "turned-off")
    # What the user's own values turn off is not deployed.
    elif not (target.gitops or options.values or options.sets):
        used = {real(each.file) for each in workloads}
        off = (each.relative_to(target.folder) for each in templates if each not in used)
        names = [str(each) for each in off if not each.name.startswith("_") and "tests" not in each.parts]
        if names:
            yield gap(
                target.place, f"its default values turn off {', '.join(names)}; see --values", "turned-off"
            )


def _unique(gaps: list[InputProblem]) -> list[InputProblem]:
    """A base's gap is met once for each of its overlays."""
    return list({(each.file, each.line, each.message): each for each in gaps}.values())
