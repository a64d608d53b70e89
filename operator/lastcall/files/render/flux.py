"""Flux's Kustomization and HelmRelease."""

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from lastcall.files.read.tree import Tree, is_file, is_folder
from lastcall.files.read.variables import Variables
from lastcall.files.render.gitops import Deployer, picked
from lastcall.files.render.helm import Chart
from lastcall.files.render.kustomizations import joined, read_kustomization
from lastcall.files.render.kustomize import Overlay
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import listed, mapped

_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902")


def kustomization(deployer: Deployer) -> None:
    spec = deployer.spec
    if not spec.get("sourceRef"):
        deployer.leave_out("fragment", "it has no sourceRef, and no overlay that was audited completes it")
        return
    changes = bool(picked(spec, *_PATCHES, "components", "postBuild"))
    path, source = _in_source(deployer, str(spec.get("path") or "."), spec.get("sourceRef"))
    if not (found := deployer.folder(path, _url(deployer, source), changes=changes)):
        return
    folder = found[1]
    settings = picked(spec, "patches", "images", "namePrefix", "nameSuffix")
    if spec.get("targetNamespace"):
        settings["namespace"] = spec["targetNamespace"]
    if labels := mapped(spec, "commonMetadata", "labels"):
        settings["labels"] = [{"pairs": labels}]
    if annotations := mapped(spec, "commonMetadata", "annotations"):
        # Unlike kustomize's commonAnnotations, these do not reach a pod template.
        patch = {"kind": "Any", "metadata": {"name": "any", "annotations": annotations}}
        settings["patches"] = [
            *listed(spec, "patches"),
            {"patch": json.dumps(patch), "target": {"name": ".*"}},
        ]
    components = [joined(folder, str(each)) for each in listed(spec, "components")]
    if resources := list(_resources(deployer.repository.tree, folder)):
        deployer.targets.append(
            Overlay(
                **deployer.target_fields(folder, spec.get("targetNamespace")),
                resources=resources,
                components=[c for c in components if is_folder(c) or not spec.get("ignoreMissingComponents")],
                settings=settings,
                patches_at=(deployer.located, ("spec", "patches")) if deployer.located else None,
                variables=_variables(deployer),
            )
        )
    if picked(spec, *_PATCHES[1:]):
        deployer.leave_out(
            "removed-field", "Flux 2 has removed patchesStrategicMerge and patchesJson6902; use patches"
        )
        deployer.may_change.append(folder)


def _in_source(deployer: Deployer, path: str, source: object) -> tuple[str, object]:
    """Trace a path back through an ArtifactGenerator, which copies folders of other sources."""
    if dig(source, "kind") != "ExternalArtifact":
        return path, source
    name, wanted = dig(source, "name"), PurePosixPath(path.lstrip("/"))
    generator = deployer.repository.find(
        "ArtifactGenerator", name, deployer.written, deployer.neighbours, named=_artifact_names
    )
    spec = mapped(generator.obj if generator else None, "spec")
    artifacts = (each for each in listed(spec, "artifacts") if dig(each, "name") == name)
    for copy in (copy for each in artifacts for copy in reversed(listed(each, "copy"))):
        origin = re.fullmatch(r"@([^/]+)/([^*]*)\*\*", str(dig(copy, "from")))
        to = str(dig(copy, "to")).removeprefix("@artifact").strip("/")
        if origin and wanted.is_relative_to(to):
            aliased = (each for each in listed(spec, "sources") if dig(each, "alias") == origin[1])
            return str(origin[2] / wanted.relative_to(to)), next(aliased, None)
    return path, source


def _artifact_names(generator: object) -> list[object]:
    return [dig(each, "name") for each in listed(generator, "spec", "artifacts")]


def _url(deployer: Deployer, source: object) -> object:
    if dig(source, "kind") != "GitRepository":
        return None
    return dig(deployer.find("GitRepository", dig(source, "name")), "spec", "url")


def _resources(tree: Tree, folder: Path) -> Iterator[Path]:
    """Where a folder has no kustomization, Flux makes one of all the manifests and overlays under it."""
    if read_kustomization(tree, folder):
        yield folder
        return
    for path in sorted(folder.glob("[!.]*")):
        if is_folder(path) and not path.is_symlink() and not is_file(path / "Chart.yaml"):
            yield from _resources(tree, path)
        elif path.suffix in (".yaml", ".yml") and tree.objects(path):
            yield path


def _variables(deployer: Deployer) -> Variables | None:
    if not (post_build := mapped(deployer.spec, "postBuild")):
        return None
    values: dict[str, object] = {}
    complete = True
    for source in listed(post_build, "substituteFrom"):
        found = (
            deployer.find("ConfigMap", dig(source, "name")) if dig(source, "kind") == "ConfigMap" else None
        )
        values |= mapped(found, "data")
        complete &= found is not None
    values |= mapped(post_build, "substitute")
    return Variables({name: str(value).replace("\n", "") for name, value in values.items()}, complete)


def helm_release(deployer: Deployer) -> None:
    spec, chart = deployer.spec, mapped(deployer.spec, "chart", "spec")
    if dig(spec, "chartRef", "kind") == "HelmChart":
        chart = mapped(deployer.find("HelmChart", dig(spec, "chartRef", "name")), "spec")
    if not (name := chart.get("chart") or dig(spec, "chartRef", "name")):
        deployer.leave_out("fragment", "it names no chart, and no overlay that was audited completes it")
        return
    if dig(chart, "sourceRef", "kind") not in ("GitRepository", "Bucket"):
        deployer.leave_out_chart(name)
        return
    if not (found := deployer.folder(chart.get("chart"), _url(deployer, chart["sourceRef"]), changes=False)):
        return
    root, folder = found
    files = [joined(root, str(name)) for name in listed(chart, "valuesFiles")]
    values: list[Path | str] = [f for f in files if is_file(f) or not chart.get("ignoreMissingValuesFiles")]
    flags = []
    for source in listed(spec, "valuesFrom"):
        kind, name = dig(source, "kind"), dig(source, "name")
        holder = deployer.find(kind, name) if kind == "ConfigMap" else None
        text = dig(holder, "data", str(dig(source, "valuesKey") or "values.yaml"))
        if text is None:
            deployer.leave_out(
                "unseen-values", f"its values in the {kind} {name} cannot be seen; audit it with --cluster"
            )
        elif path := dig(source, "targetPath"):
            flags.append(f"--set={path}={text}")
        else:
            values.append(str(text))
    namespace = spec.get("targetNamespace")
    release = spec.get("releaseName") or (f"{namespace}-{deployer.name}" if namespace else deployer.name)
    deployer.targets.append(
        Chart(
            **deployer.target_fields(folder, namespace or dig(deployer.written.obj, "metadata", "namespace")),
            release=str(release)[:53].rstrip("-."),
            values=[*values, json.dumps(mapped(spec, "values"), ensure_ascii=False)],
            flags=flags,
            drops_defaults=bool(files),
            post_renderers=[
                picked(mapped(each, "kustomize"), "patches", "images")
                for each in listed(spec, "postRenderers")
            ],
        )
    )
