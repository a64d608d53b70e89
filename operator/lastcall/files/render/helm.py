"""Render a chart with `helm template`."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lastcall.files.read.documents import Located
from lastcall.files.read.tree import Tree, is_file, real
from lastcall.files.read.written import RenderOptions
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.files.render import tools
from lastcall.files.render.kustomize import write_file
from lastcall.files.render.targets import Rendered, RenderError, Target, parse_output
from lastcall.files.render.template_lines import find_line
from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import KINDS
from lastcall.objects.fields.paths import Path as FieldPath
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import listed, mapped
from lastcall.objects.inventory.index import Location

_DEEPEST_SUBCHART = 8
# On a cluster a chart can ask for kinds as well as for versions, which `helm template` alone denies.
_SERVED = [f"{kind.api_version}/{kind.kind}" for kind in KINDS if not kind.optional]
_ALL_SERVED_SINCE = (1, 23)


def read_mapping(tree: Tree, file: Path) -> dict[str, Any]:
    """Empty where the file is missing or broken. Helm will say how."""
    source = tree.source(file)
    with suppress(UnreadableError):
        for document in source.documents() if source else ():
            return mapped(document.parsed())
    return {}


def dependencies(tree: Tree, chart: Path) -> Iterator[tuple[Any, Path | None]]:
    """Each with its folder or archive, if that is here."""
    declared = read_mapping(tree, chart / "Chart.yaml") | read_mapping(tree, chart / "requirements.yaml")
    for each in listed(declared, "dependencies"):
        name, repository = dig(each, "name"), str(dig(each, "repository"))
        inside = sorted((chart / "charts").glob("*"))
        places = [path for path in inside if re.fullmatch(rf"{re.escape(str(name))}-v?\d.*\.tgz", path.name)]
        places += (path for path in inside if read_mapping(tree, path / "Chart.yaml").get("name") == name)
        if repository.startswith("file://") and is_file(chart / repository[7:] / "Chart.yaml"):
            places.append(real(chart / repository[7:]))
        yield each, next(iter(places), None)


@dataclass(kw_only=True, eq=False)
class Chart(Target):
    release: str
    values: Sequence[Path | str] = ()
    """Files, or YAML itself. Later ones win."""
    flags: Sequence[str] = ()
    """--set and its like."""
    post_renderers: Sequence[dict[str, Any]] = field(default_factory=list)
    """Kustomizations that Flux applies to the output."""
    drops_defaults: bool = False
    """Flux's `valuesFiles` take the place of the chart's values.yaml."""
    release_namespace: str | None = None
    """Where Argo CD tells the templates another namespace than it deploys to."""
    kube_version: str | None = None
    api_versions: Sequence[str] = ()
    """What the cluster is said to serve, in place of _SERVED."""

    def inputs(self, tree: Tree) -> set[Path]:
        charts = [real(self.folder)]
        for chart in charts:
            charts += (at for _, at in dependencies(tree, chart) if at and at not in charts)
        return {*charts, *(real(each) for each in self.values if isinstance(each, Path))}

    def _render(self, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions) -> None:
        chart = self.folder
        is_whole = all(place and place.parent == chart / "charts" for _, place in dependencies(tree, chart))
        if self.drops_defaults or not is_whole:
            chart = scratch / "chart"
            _assemble(self.folder, chart, rendered, tree, scratch, options)
        if self.drops_defaults:
            write_file(chart / "values.yaml", b"")
        arguments = [*self._arguments(tree, scratch, options), "--", self.release, str(chart)]
        output = self._template(arguments, scratch, options)
        objects = list(parse_output(output, options))
        templates = {_identity(each): each.template for each in objects}
        alike: dict[tuple[str | None, str], list[str]] = {}
        for (kind, name), template in templates.items():
            alike.setdefault((template, kind), []).append(name)
        for settings in self.post_renderers:
            write_file(scratch / "post/chart.yaml", output)
            text = json.dumps(settings | {"resources": ["chart.yaml"]}, ensure_ascii=False)
            write_file(scratch / "post/kustomization.yaml", text.encode())
            output = tools.kustomize(scratch / "post", [], scratch, options)
            objects = list(parse_output(output, options))
        template = None
        for each in objects:
            template = each.template or templates.get(_identity(each)) or template
            names = alike.get((template, _identity(each)[0]), ())
            rendered.objects.append(Templated(each.obj, self, tree, template, names))

    def _arguments(self, tree: Tree, scratch: Path, options: RenderOptions) -> list[str]:
        namespace = self.release_namespace or self.namespace or "default"
        arguments = ["--skip-tests", f"--namespace={namespace}", *self.flags]
        for index, values in enumerate(self.values):
            # Helm splits this option at commas and downloads URLs, so it gets a copy.
            source = tree.source(values) if isinstance(values, Path) else None
            if isinstance(values, Path) and not source:
                raise RenderError(f"the values file {tree.name(values)} cannot be read")
            write_file(scratch / f"values-{index}.yaml", (source.text if source else str(values)).encode())
            arguments.append(f"--values={scratch}/values-{index}.yaml")
        if version := self.kube_version or (options.kube_version and "{}.{}.0".format(*options.kube_version)):
            arguments.append(f"--kube-version={version}")
        is_recent = (options.kube_version or _ALL_SERVED_SINCE) >= _ALL_SERVED_SINCE
        arguments += (
            f"--api-versions={each}" for each in self.api_versions or (_SERVED if is_recent else ())
        )
        if options.to_apply:
            arguments.append("--include-crds")
        return arguments

    def _template(self, arguments: list[str], scratch: Path, options: RenderOptions) -> bytes:
        try:
            return tools.helm(["template", *arguments], scratch, options)
        except RenderError as error:
            breaks_schema = "specifications of the schema" in error.output
            if not breaks_schema and "execution error at" not in error.output:
                raise
            # A schema often asks for a password that no file holds, and that changes no shutdown.
            if breaks_schema and not (options.to_apply or options.values or options.sets):
                with suppress(RenderError):
                    return tools.helm(["template", "--skip-schema-validation", *arguments], scratch, options)
            reason = "it refuses these values, so give it --values or --set; Helm's message is on stderr"
            raise RenderError(reason, error.output, by_input=True) from error


def _identity(located: Located) -> tuple[str, str]:
    return str(located.obj.get("kind")), located.written_name


def _assemble(
    chart: Path, copy: Path, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions
) -> None:
    """Copy a chart with the dependencies that are here, and fetch or leave out the others."""
    shutil.copytree(
        chart,
        copy,
        ignore=shutil.ignore_patterns(".git", "node_modules", "Chart.lock", "requirements.*"),
        copy_function=shutil.copyfile,
        ignore_dangling_symlinks=True,
    )
    kept, missing = [], []
    for each, place in dependencies(tree, chart):
        if place is None:
            missing.append(each)
            continue
        kept.append(each | {"repository": ""})
        inner = copy / "charts" / (place.name if is_file(place) else Path(str(each.get("name"))).name)
        if len(inner.relative_to(scratch).parts) > 2 * _DEEPEST_SUBCHART:
            raise RenderError("its dependencies include each other")
        if place.parent != chart / "charts" and not inner.exists():
            _assemble(place, inner, rendered, tree, scratch, options)
    settings = read_mapping(tree, chart / "Chart.yaml") | {"apiVersion": "v2"}
    settings |= {name: str(settings[name]) for name in ("version", "appVersion") if name in settings}
    if missing and options.network:
        fetched = scratch / "fetched" / copy.name
        write_file(fetched / "Chart.yaml", json.dumps(settings | {"dependencies": missing}).encode())
        tools.helm(["dependency", "update", str(fetched)], scratch, options)
        shutil.copytree(fetched / "charts", copy / "charts", dirs_exist_ok=True)
        kept += missing
    elif missing:
        names = ", ".join(dict.fromkeys(str(dig(each, "name")) for each in missing))
        rendered.leave_out(
            Location(tree.name(chart / "Chart.yaml")),
            f"these dependencies are not in charts/: {names}; --allow-network fetches them",
            "remote-dependency",
        )
    write_file(copy / "Chart.yaml", json.dumps(settings | {"dependencies": kept}).encode())


@dataclass(eq=False)
class Templated:
    """An object that a chart rendered."""

    obj: KubeObject
    chart: Chart
    tree: Tree
    template: str | None
    """As Helm names it: the chart's name, and then the path."""
    alike: Sequence[str] = ()
    """The names of the objects of its kind that its template rendered."""
    unseen: str | None = None
    read_only = "it comes from a chart"

    @property
    def deployed_by(self) -> str:
        return self.chart.name

    @property
    def written_name(self) -> str:
        return str(dig(self.obj, "metadata", "name"))

    @cached_property
    def place(self) -> tuple[Path | None, Path, list[str]]:
        """Its template, unless that is in an archive; its chart or subchart; and a subchart's key."""
        folder, keys = self.chart.folder, []
        steps = (self.template or "").split("/")[1:]
        while steps[:1] == ["charts"] and len(steps) > 2:
            found = dependencies(self.tree, folder)
            inner = next(
                (at for each, at in found if steps[1] == (dig(each, "alias") or dig(each, "name"))), None
            )
            keys.append(steps[1])
            folder, steps = inner or folder / "charts" / steps[1], steps[2:]
        file = folder.joinpath(*steps)
        return real(file) if is_file(file) else None, real(folder), keys

    @cached_property
    def file(self) -> str:
        return self.tree.name(self.place[0] or self.chart.folder / "Chart.yaml")

    def locate(self, path: FieldPath) -> Location:
        source = self.tree.source(self.place[0]) if self.place[0] else None
        if not source:
            return Location(self.file)
        return source.location(find_line(source.lines, self.obj, path, self.alike))
