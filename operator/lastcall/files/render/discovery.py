"""Find what a repository deploys, and render each on all cores."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lastcall.files.read.documents import Source
from lastcall.files.read.inventories import gap
from lastcall.files.read.sources import chart_of, is_helmfile, mentions_gitops
from lastcall.files.read.tree import Tree, real
from lastcall.files.read.written import RenderOptions, Written
from lastcall.files.render import application_sets, argocd, flux, tools
from lastcall.files.render.gitops import Deployer
from lastcall.files.render.helm import Chart, Templated, read_mapping
from lastcall.files.render.helmfile import read_helmfile
from lastcall.files.render.kustomizations import Kustomization, is_kustomization, read_kustomization
from lastcall.files.render.kustomize import Overlay
from lastcall.files.render.repository import Repository
from lastcall.files.render.targets import Rendered, Target
from lastcall.model.audit import InputProblem
from lastcall.objects.fields.kinds import WORKLOAD_KINDS, group_of
from lastcall.objects.fields.values import listed
from lastcall.objects.inventory.index import Location

_DEPLOYERS: dict[tuple[str, str], Callable[[Deployer], None]] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): flux.kustomization,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): flux.helm_release,
    ("argoproj.io", "Application"): argocd.application,
    ("argoproj.io", "ApplicationSet"): application_sets.application_set,
}
_OTHER_VALUES = re.compile(r"values[-._].+\.ya?ml|.+[-._]values\.ya?ml")
_DEEPEST_CHAIN = 10


@dataclass
class Renders:
    results: list[Rendered] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    """Files and folders that belong to a chart, a kustomization or what a GitOps tool deploys."""
    not_checked: list[InputProblem] = field(default_factory=list)
    unseen: dict[Path, str] = field(default_factory=dict)
    """Files and folders that are deployed in a way that could not be seen, each with the reason."""


@dataclass
class _Job:
    target: Target
    neighbours: Sequence[Written] = ()
    """What was rendered on the way to it."""
    chain: tuple[tuple[str, Path], ...] = ()
    """The deployers on the way to it. Flux deploys the Kustomization that deploys Flux."""
    top: Path | None = None
    """The repository's root, as those deployers showed it."""


class Discovery:
    def __init__(
        self,
        tree: Tree,
        sources: Sequence[Source],
        folders: Sequence[Path],
        options: RenderOptions,
        reusable: Mapping[str, Rendered],
        only: set[Path] | None = None,
    ) -> None:
        """With `only`, render just what uses one of those files, or may deploy something that does."""
        self._tree, self._sources, self._options = tree, sources, options
        self._repository = Repository(tree, sources, folders)
        self._reusable, self._only = reusable, only
        self._gitops_files = [real(each.name) for each in sources if mentions_gitops(each)]
        self._renders = Renders()
        self._deployed: set[Path] = set()
        """What Flux or Argo CD was found to deploy."""
        self._subcharts: set[Path] = set()
        """Charts that another chart rendered. One that it turned off is rendered by itself."""

    def run(self) -> Renders:
        """Start from what nothing else deploys. Only rendering shows that for sure, so go in three steps."""
        alone = [*self._overlays(), *self._charts()]
        self._follow_helmfiles()
        written = [
            each for file in self._gitops_files if not chart_of(file) for each in self._tree.objects(file)
        ]
        deployers = [found for each in written if (found := self._read(each, each.file, ()))]
        inputs = {id(each): {p for t in each.targets for p in t.inputs(self._tree)} for each in deployers}
        claimed = {path for paths in inputs.values() for path in paths}
        claimed.update(
            *(each.inputs(self._tree) - {each.folder} for each in alone if isinstance(each, Chart))
        )
        for each in deployers:
            if real(each.written.file) in inputs[id(each)] - self._deployed:
                for target in each.targets:
                    target.name = f"{self._tree.name(target.folder)}#{each.name}"
                self._follow(self._jobs(each, ()))
        deployers = [each for each in deployers if real(each.written.file) not in self._renders.used]
        for later in (False, True):
            jobs = [_Job(t) for t in alone if self._is_alone(t) and (t.folder in claimed) == later]
            for each in deployers:
                file = real(each.written.file)
                if file not in self._deployed and (file in claimed) == later:
                    jobs += self._jobs(each, ())
            self._follow(jobs)
        self._renders.results = [
            r for r in self._renders.results if r.target.gitops or self._is_alone(r.target)
        ]
        for rendered in self._renders.results:
            # A plugin may write the files that its kustomization lacks.
            if rendered.error and (reason := self._renders.unseen.get(rendered.target.folder)):
                rendered.leave_out(rendered.target.place, reason, "plugin")
        self._name_other_values()
        return self._renders

    def _follow_helmfiles(self) -> None:
        for source in (each for each in self._sources if is_helmfile(each.name)):
            helmfile = read_helmfile(source, self._tree)
            self._renders.used.add(real(source.name))
            self._renders.not_checked += helmfile.not_checked
            self._deployed |= helmfile.charts
            self._follow([_Job(release) for release in helmfile.releases])

    def _is_alone(self, target: Target) -> bool:
        asked_for = isinstance(target, Chart) and bool(target.values or target.flags)
        return target.folder not in self._subcharts and (asked_for or target.folder not in self._deployed)

    def _overlays(self) -> Iterator[Overlay]:
        folders = (Path(source.name).parent for source in self._sources if is_kustomization(source))
        found = list(dict.fromkeys(filter(None, (read_kustomization(self._tree, f) for f in folders))))
        # Of kustomizations that include each other the first is built, so that kustomize names the cycle.
        included: set[Kustomization] = set()
        for each in found:
            if each not in included and not each.is_component:
                included.update(each.family()[:-1])
            self._renders.used |= each.inputs()
        for each in found:
            place = Location(self._tree.name(real(each.file)))
            if each in included:
                continue
            if not each.is_component:
                name = os.path.dirname(place.file) or "."  # noqa: PTH120 - it stays as the user wrote it.
                namespace = self._options.namespace
                yield Overlay(
                    name=name, place=place, folder=each.folder, namespace=namespace, resources=[each.folder]
                )
            elif any(self._has_workload(each, item) for item in listed(each.settings, "resources")):
                self._gap(
                    place,
                    "no overlay uses this component, so its workloads are not rendered",
                    "unused-component",
                )

    def _has_workload(self, component: Kustomization, item: object) -> bool:
        return any(
            o.obj.get("kind") in WORKLOAD_KINDS for o in self._tree.objects(component.folder / str(item))
        )

    def _charts(self) -> Iterator[Chart]:
        charts = []
        for source in self._sources:
            file = real(Path(source.name).parent) / Path(source.name).name
            settings = read_mapping(self._tree, file) if file.name == "Chart.yaml" else None
            if settings is None or chart_of(file.parent) or settings.get("type") == "library":
                continue
            release = re.sub(r"[^a-z0-9]+", "-", str(settings.get("name")).lower())[:53].strip("-")
            charts.append(
                Chart(
                    name=str(Path(source.name).parent),
                    place=Location(source.name),
                    folder=file.parent,
                    namespace=self._options.namespace,
                    release=release or "release",
                    values=[real(each) for each in self._options.values],
                    flags=[f"--set={each}" for each in self._options.sets],
                )
            )
        yield from (chart for chart in charts if chart.folder / "Chart.yaml" not in self._renders.used)

    def _read(
        self, written: Written, root: str, neighbours: Sequence[Written], top: Path | None = None
    ) -> Deployer | None:
        obj = written.obj
        if read := _DEPLOYERS.get((group_of(str(obj.get("apiVersion"))), str(obj.get("kind")))):
            deployer = Deployer(written, root, neighbours, self._repository, top)
            read(deployer)
            return deployer
        return None

    def _jobs(self, deployer: Deployer, chain: tuple[tuple[str, Path], ...]) -> list[_Job]:
        if len(chain) >= _DEEPEST_CHAIN:
            deployer.targets, deployer.gaps = (
                [],
                [("too-deep", f"it is over {_DEEPEST_CHAIN} deployers deep")],
            )
        place = deployer.written.locate(())
        for reason, message in deployer.gaps:
            self._gap(place, f"{deployer}: {message}", reason)
        for folder in deployer.may_change:
            found = read_kustomization(self._tree, folder)
            for path in found.inputs() if found else [real(folder)]:
                self._renders.unseen[path] = (
                    f"{deployer} in {place.file} may change it in ways that were not seen"
                )
        links = ((target, (str(deployer), target.folder)) for target in deployer.targets)
        return [
            _Job(target, deployer.neighbours, (*chain, link), deployer.top)
            for target, link in links
            if link not in chain
        ]

    def _gap(self, place: Location, message: str, reason: str) -> None:
        self._renders.not_checked.append(gap(place, message, reason))

    def _follow(self, jobs: list[_Job]) -> None:
        """Render, and then render what the results deploy."""
        while jobs := [job for job in jobs if self._is_wanted(job.target)]:
            found: list[_Job] = []
            for job, rendered in zip(jobs, self._render_all(job.target for job in jobs), strict=True):
                self._record(rendered)
                root, neighbours = job.target.name.partition("#")[0], [*rendered.objects, *job.neighbours]
                for each in rendered.objects:
                    if deployer := self._read(each, root, neighbours, job.top):
                        found += self._jobs(deployer, job.chain)
            jobs = found

    def _is_wanted(self, target: Target) -> bool:
        if self._only is None:
            return True
        inputs = target.inputs(self._tree)
        leads_on = any(file in inputs or chart_of(file) in inputs for file in self._gitops_files)
        return leads_on or not inputs.isdisjoint(self._only)

    def _render_all(self, targets: Iterable[Target]) -> list[Rendered]:
        def render(target: Target) -> Rendered:
            return self._reusable.get(repr(target)) or target.render(self._tree, self._options)

        return tools.on_all_cores(render, targets, self._options)

    def _record(self, rendered: Rendered) -> None:
        self._renders.results.append(rendered)
        self._renders.used |= rendered.inputs
        if rendered.target.gitops:
            self._deployed |= (
                {rendered.target.folder} if isinstance(rendered.target, Chart) else rendered.inputs
            )
        charts = {each.place[1] for each in rendered.objects if isinstance(each, Templated)}
        self._subcharts |= charts - {rendered.target.folder}
        if rendered.error or rendered.not_checked:
            reason = f"{rendered.target.name} uses it and could not be rendered whole"
            files = rendered.inputs - {path for path in rendered.inputs if path.is_dir()}
            self._renders.unseen.update(dict.fromkeys(files, reason))

    def _name_other_values(self) -> None:
        """A chart that passes with its defaults says little about production."""
        for target in (each.target for each in self._renders.results):
            if isinstance(target, Chart) and not target.gitops and not target.values:
                names = sorted(p.name for p in target.folder.iterdir() if _OTHER_VALUES.fullmatch(p.name))
                if names:
                    self._gap(
                        target.place,
                        f"the chart with {', '.join(names)}; give one with --values",
                        "other-values",
                    )
