"""Argo CD's Application and ApplicationSet."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from lastcall.files.read.tree import Tree, is_file, is_folder, real
from lastcall.files.read.written import RenderOptions
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.files.render.gitops import Deployer, picked
from lastcall.files.render.helm import Chart, read_mapping
from lastcall.files.render.kustomizations import joined, read_kustomization
from lastcall.files.render.kustomize import Overlay
from lastcall.files.render.layers import Built
from lastcall.files.render.targets import Rendered, RenderError, Target
from lastcall.objects.fields.paths import Path as FieldPath
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import listed, mapped

type Expand = Callable[[object], str]

_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")
_GLOB = re.compile(r"[*?[]")
_SKIP_MARK = "+argocd:skip-file-rendering"


@dataclass(kw_only=True, eq=False)
class Directory(Target):
    """Plain manifests."""

    files: Sequence[Path]

    def inputs(self, tree: Tree) -> set[Path]:
        return set(map(real, self.files))

    def _render(self, rendered: Rendered, tree: Tree, scratch: Path, options: RenderOptions) -> None:
        for file in self.files:
            source = tree.source(file)
            for document in source.documents() if source and _SKIP_MARK not in source.text else ():
                try:
                    found = list(document.objects())
                except UnreadableError as error:
                    place = f"{document.source.name}:{document.first_line + error.line}"
                    raise RenderError(f"{place} is not valid YAML: {error}") from error
                rendered.objects += (
                    Built(each.obj, self.name, tree, real(file), self.place) for each in found
                )


def application(deployer: Deployer) -> None:
    for place, source in sources_of(deployer.spec):
        if source.get("chart"):
            deployer.leave_out_chart(source["chart"])
        elif source.get("path") or not source.get("ref"):
            changes = bool(picked(source, "kustomize", "plugin"))
            if found := deployer.folder(source.get("path"), source.get("repoURL"), changes=changes):
                _add_target(deployer, place, source, *found)


def sources_of(spec: dict[str, Any]) -> list[tuple[FieldPath, dict[str, Any]]]:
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
    own, source = source, _overridden(deployer, source, folder)
    expand = _expander(deployer, own)
    if "plugin" in source:
        deployer.leave_out("plugin", "it needs a plugin, and no plugin is run")
        deployer.may_change.append(folder)
    elif source.keys().isdisjoint(("directory", "kustomize")) and is_file(folder / "Chart.yaml"):
        deployer.targets.append(_chart(deployer, mapped(source, "helm"), root, fields, expand))
    elif "directory" not in source and read_kustomization(deployer.repository.tree, folder):
        given = mapped(source, "kustomize")
        located = deployer.located if given.get("patches") is dig(own, "kustomize", "patches") else None
        components = [joined(folder, str(each)) for each in listed(given, "components")]
        deployer.targets.append(
            Overlay(
                **fields,
                resources=[folder],
                components=[
                    each for each in components if is_folder(each) or not given.get("ignoreMissingComponents")
                ],
                settings=_kustomize_settings(given, expand),
                patches_at=(located, ("spec", *place, "kustomize", "patches")) if located else None,
            )
        )
    else:
        files = list(_files(folder, mapped(source, "directory")))
        if any(file.suffix == ".jsonnet" for file in files):
            deployer.leave_out("jsonnet", "Jsonnet is not evaluated")
        deployer.targets.append(Directory(**fields, files=[f for f in files if f.suffix != ".jsonnet"]))


def _overridden(deployer: Deployer, source: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the folder's override files, which Argo CD Image Updater writes."""
    # Outside Argo CD's own namespace, an application's name starts with that of its namespace.
    qualified = f"{dig(deployer.written.obj, 'metadata', 'namespace')}_{deployer.name}"
    for suffix in ("", f"-{deployer.name}", f"-{qualified}"):
        override = read_mapping(deployer.repository.tree, folder / f".argocd-source{suffix}.yaml")
        source = _merge_patched(source, override)
    return source


def _merge_patched(value: Any, patch: Any) -> Any:
    """As RFC 7386 has it: a list is replaced whole, and a null removes."""
    if not isinstance(patch, dict):
        return patch
    patched = mapped(value) | {key: _merge_patched(dig(value, key), inner) for key, inner in patch.items()}
    return {key: inner for key, inner in patched.items() if patch.get(key, ...) is not None}


def _expander(deployer: Deployer, source: dict[str, Any]) -> Expand:
    """Replaces the variables of Argo CD's build environment. Any other is empty."""
    known = {
        "NAME": deployer.name,
        "NAMESPACE": dig(deployer.spec, "destination", "namespace"),
        "PROJECT_NAME": deployer.spec.get("project"),
        "SOURCE_PATH": source.get("path"),
        "SOURCE_REPO_URL": source.get("repoURL"),
        "SOURCE_TARGET_REVISION": source.get("targetRevision"),
        **dict.fromkeys(("REVISION", "REVISION_SHORT", "REVISION_SHORT_8"), "commit"),
    }
    values = {f"ARGOCD_APP_{name}": str(value or "") for name, value in known.items()} | {"$": "$"}
    return lambda text: _VARIABLE.sub(lambda found: values.get(found[found.lastindex or 0], ""), str(text))


def _chart(
    deployer: Deployer, helm: dict[str, Any], root: Path, fields: dict[str, Any], expand: Expand
) -> Chart:
    flags = ["--skip-schema-validation"] if helm.get("skipSchemaValidation") else []
    for each in listed(helm, "parameters"):
        value = _escaped(expand(dig(each, "value") or ""))
        flags.append(f"--set{'-string' if dig(each, 'forceString') else ''}={dig(each, 'name')}={value}")
    for each in listed(helm, "fileParameters"):
        for file in _files_at(deployer, str(dig(each, "path")), root, fields["folder"], expand):
            flags.append(f"--set-file={dig(each, 'name')}={_escaped(str(file))}")
    return Chart(
        **fields,
        release=str(helm.get("releaseName") or deployer.name),
        values=list(_values(deployer, helm, root, fields["folder"], expand)),
        flags=flags,
        release_namespace=str(helm.get("namespace") or "") or None,
        kube_version=str(helm.get("kubeVersion") or "") or None,
        api_versions=list(map(str, listed(helm, "apiVersions"))),
    )


def _escaped(value: str) -> str:
    return value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)


def _files_at(
    deployer: Deployer, name: str, root: Path, folder: Path, expand: Expand, *, optional: bool = False
) -> list[Path]:
    """Those that a path or a pattern names. `$name/` is the root of another of its sources."""
    from_root = re.fullmatch(r"(?:\$(?!ARGOCD_)[\w-]+)?/(.*)", name)
    path = joined(root, expand(from_root[1])) if from_root else joined(folder, expand(name))
    inside = path.is_relative_to(root) and path != root
    files = sorted(filter(is_file, root.glob(str(path.relative_to(root))))) if inside else []
    if not files and not optional:
        message = f"its values file {Path(name.partition('?')[0]).name} is not in this repository"
        deployer.leave_out("unseen-values", message)
    return files


def _values(
    deployer: Deployer, helm: dict[str, Any], root: Path, folder: Path, expand: Expand
) -> Iterator[Path | str]:
    optional = bool(helm.get("ignoreMissingValueFiles"))
    found = {
        name: _files_at(deployer, name, root, folder, expand, optional=optional)
        for name in map(str, listed(helm, "valueFiles"))
    }
    # A file that is also named by itself takes that place, and not the pattern's.
    named = {file for name, files in found.items() if not _GLOB.search(name) for file in files}
    yield from dict.fromkeys(
        file for name, files in found.items() for file in files if not (_GLOB.search(name) and file in named)
    )
    if helm.get("valuesObject"):
        yield json.dumps(helm["valuesObject"], ensure_ascii=False)
    elif helm.get("values"):
        yield str(helm["values"])


def _kustomize_settings(given: dict[str, Any], expand: Expand) -> dict[str, Any]:
    settings = picked(given, "namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches")
    if labels := {name: expand(value) for name, value in mapped(given, "commonLabels").items()}:
        selectors, templates = not given.get("labelWithoutSelector"), bool(given.get("labelIncludeTemplates"))
        settings["labels"] = [{"pairs": labels, "includeSelectors": selectors, "includeTemplates": templates}]
    settings["replicas"] = [
        {"name": dig(each, "name"), "count": int(count)}
        for each in listed(given, "replicas")
        if re.fullmatch(r"[0-9]{1,9}", count := str(dig(each, "count")))
    ]
    settings["images"] = [_image(expand(each)) for each in listed(given, "images")]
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
        is_read = settings.get("disableExtensionFilter") or path.suffix in (
            ".yaml",
            ".yml",
            ".json",
            ".jsonnet",
        )
        if wanted and is_read and is_file(path):
            yield path
