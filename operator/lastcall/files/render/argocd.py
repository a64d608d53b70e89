"""Argo CD's Application and ApplicationSet."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from lastcall.files.read.tree import Tree, is_file, real
from lastcall.files.read.written import RenderOptions
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.files.render.gitops import Deployer, picked
from lastcall.files.render.helm import Chart
from lastcall.files.render.kustomizations import joined, read_kustomization
from lastcall.files.render.kustomize import Overlay
from lastcall.files.render.layers import Built
from lastcall.files.render.targets import Rendered, RenderError, Target
from lastcall.objects.fields import Path as FieldPath
from lastcall.objects.fields import dig
from lastcall.objects.values import listed, mapped


@dataclass(kw_only=True, eq=False)
class Directory(Target):
    """Plain manifests."""

    files: Sequence[Path]

    def inputs(self, tree: Tree) -> set[Path]:
        return set(map(real, self.files))

    def _render(self, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions) -> None:
        for file in self.files:
            for document in source.documents() if (source := tree.source(file)) else ():
                try:
                    found = list(document.objects())
                except UnreadableError as error:
                    place = f"{document.source.name}:{document.first_line + error.line}"
                    raise RenderError(f"{place} is not valid YAML: {error}") from error
                rendered.objects += (
                    Built(each.obj, self.name, tree, real(file), self.place) for each in found
                )


def application(deployer: Deployer) -> None:
    for place, source in _sources(deployer.spec):
        if source.get("chart"):
            deployer.gaps.append(f"its chart {source['chart']} is not in this repository")
        elif source.get("path") or not source.get("ref"):
            changes = bool(picked(source, "kustomize", "plugin"))
            if found := deployer.folder(source.get("path"), source.get("repoURL"), changes=changes):
                _add_target(deployer, place, source, *found)


def application_set(deployer: Deployer) -> None:
    deployer.gaps.append(
        "its generators are not run; charts and overlays that it uses are judged by themselves"
    )
    spec = mapped(deployer.spec, "template", "spec")
    for _, source in _sources(spec):
        if picked(mapped(source, "kustomize"), "patches", "components") or deployer.spec.get("templatePatch"):
            # The part of the path before any placeholder.
            path = re.sub(r"[^/]*\{\{.*", "", str(source.get("path") or "."))
            if root := deployer.repository.root_for(path, deployer.written.file, deployer.top):
                deployer.may_change.append(joined(root, path))


def _sources(spec: dict[str, Any]) -> list[tuple[FieldPath, dict[str, Any]]]:
    several: list[tuple[FieldPath, dict[str, Any]]] = [
        (("sources", index), mapped(each)) for index, each in enumerate(listed(spec, "sources"))
    ]
    if dry := mapped(spec, "sourceHydrator", "drySource"):
        return [(("sourceHydrator", "drySource"), dry)]
    return several or [(("source",), mapped(spec, "source"))]


def _add_target(
    deployer: Deployer, place: FieldPath, source: dict[str, Any], root: Path, folder: Path
) -> None:
    fields = deployer.target_fields(folder, dig(deployer.spec, "destination", "namespace"))
    if "plugin" in source:
        deployer.gaps.append("it needs a plugin, and no plugin is run")
        deployer.may_change.append(folder)
    elif "directory" not in source and is_file(folder / "Chart.yaml"):
        helm = mapped(source, "helm")
        flags = [
            f"--set{'-string' if dig(each, 'forceString') else ''}={dig(each, 'name')}={_escaped(each)}"
            for each in listed(helm, "parameters")
        ]
        release = str(helm.get("releaseName") or deployer.name)
        values = list(_values(deployer, helm, root, folder))
        deployer.targets.append(Chart(**fields, release=release, values=values, flags=flags))
    elif "directory" not in source and read_kustomization(deployer.repository.tree, folder):
        given, located = mapped(source, "kustomize"), deployer.located
        deployer.targets.append(
            Overlay(
                **fields,
                resources=[folder],
                components=[joined(folder, str(each)) for each in listed(given, "components")],
                settings=_kustomize_settings(given),
                patches_at=(located, ("spec", *place, "kustomize", "patches")) if located else None,
            )
        )
    else:
        files = list(_files(folder, mapped(source, "directory")))
        if any(file.suffix == ".jsonnet" for file in files):
            deployer.gaps.append("Jsonnet is not evaluated")
        deployer.targets.append(Directory(**fields, files=[f for f in files if f.suffix != ".jsonnet"]))


def _escaped(parameter: Any) -> str:
    value = str(dig(parameter, "value") or "")
    return value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)


def _values(deployer: Deployer, helm: dict[str, Any], root: Path, folder: Path) -> Iterator[Path | str]:
    for name in map(str, listed(helm, "valueFiles")):
        # `$name/` is the root of another of its sources.
        from_root = re.fullmatch(r"(?:\$[\w-]+)?/(.*)", name)
        file = joined(root, from_root[1]) if from_root else joined(folder, name)
        if is_file(file) and file.is_relative_to(root):
            yield file
        elif not helm.get("ignoreMissingValueFiles"):
            deployer.gaps.append(
                f"its values file {Path(name.partition('?')[0]).name} is not in this repository"
            )
    if helm.get("valuesObject"):
        yield json.dumps(helm["valuesObject"], ensure_ascii=False)
    elif helm.get("values"):
        yield str(helm["values"])


def _kustomize_settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = picked(given, "namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches")
    if labels := given.get("commonLabels"):
        selectors, templates = not given.get("labelWithoutSelector"), bool(given.get("labelIncludeTemplates"))
        settings["labels"] = [{"pairs": labels, "includeSelectors": selectors, "includeTemplates": templates}]
    settings["replicas"] = [
        {"name": dig(each, "name"), "count": int(count)}
        for each in listed(given, "replicas")
        if re.fullmatch(r"[0-9]{1,9}", count := str(dig(each, "count")))
    ]
    settings["images"] = [_image(str(each)) for each in listed(given, "images")]
    return settings


def _image(text: str) -> dict[str, str]:
    """`[OLD=]NEW[:TAG][@DIGEST]`, as `kustomize edit set image` takes it."""
    old, _, new = text.rpartition("=")
    new, _, digest = new.partition("@")
    name, tag = new.rsplit(":", 1) if ":" in new.rpartition("/")[2] else (new, "")
    return {"name": old or name, "newName": name, "newTag": tag, "digest": digest}


def _files(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    def fits(path: Path, patterns: object) -> bool:
        choices = str(patterns).removeprefix("{").removesuffix("}").split(",")
        return any(fnmatchcase(str(path.relative_to(folder)), each.strip()) for each in choices)

    for path in sorted(folder.glob("**/*" if settings.get("recurse") else "*")):
        wanted = fits(path, settings.get("include") or "*") and not fits(path, settings.get("exclude") or "")
        if wanted and path.suffix in (".yaml", ".yml", ".json", ".jsonnet") and is_file(path):
            yield path
