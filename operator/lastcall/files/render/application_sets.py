"""The Applications of an Argo CD ApplicationSet, where its generators need only this repository."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from lastcall.files.read.tree import is_folder
from lastcall.files.render.argocd import application, sources_of
from lastcall.files.render.gitops import Deployer, picked
from lastcall.files.render.kustomizations import joined
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import leaves, listed, mapped

type Parameters = dict[str, str]

_PLACEHOLDER = re.compile(r"\{\{\s*\.?([\w.\[\]-]+)\s*\}\}")
_SEGMENT = re.compile(r"\{\{\s*index \.path\.segments (\d+)\s*\}\}")
_GIT_FIELDS = {"repoURL", "revision", "directories", "requeueAfterSeconds"}


def application_set(deployer: Deployer) -> None:
    template, generators = mapped(deployer.spec, "template"), listed(deployer.spec, "generators")
    generated = [_parameters(deployer, mapped(each)) for each in generators]
    applications = [_filled(template, each) for found in generated for each in found or ()]
    # A function or a condition of a Go template is left as it stands.
    is_whole = all(generated) and "{{" not in str([_what_renders(each) for each in applications])
    if not applications or not is_whole or deployer.spec.get("templatePatch"):
        _leave_out(deployer, mapped(template, "spec"))
        return
    for each in applications:
        # It shares the deployer's lists of targets and gaps.
        application(replace(deployer, generated=each))


def _what_renders(generated: Any) -> list[object]:
    sources = [source for _, source in sources_of(mapped(generated, "spec"))]
    return [dig(generated, "metadata", "name"), dig(generated, "spec", "destination", "namespace"), sources]


def _parameters(deployer: Deployer, generator: dict[str, Any]) -> list[Parameters] | None:
    """None for a generator that needs a cluster or a server, or that has more settings."""
    if generator.keys() == {"list"} and mapped(generator, "list").keys() == {"elements"}:
        elements = listed(generator, "list", "elements")
        return [{_name(path): _text(value) for path, value in leaves(each)} for each in elements]
    git = mapped(generator, "git")
    if generator.keys() == {"git"} and git.keys() <= _GIT_FIELDS:
        return [_of_folder(each) for each in _folders(deployer, git)]
    return None


def _name(path: tuple[str | int, ...]) -> str:
    return ".".join(map(str, path))


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _folders(deployer: Deployer, git: dict[str, Any]) -> Iterator[PurePosixPath]:
    """From the repository's root. Argo CD passes over hidden folders, and an exclusion always wins."""
    patterns = {str(dig(each, "path")): bool(dig(each, "exclude")) for each in listed(git, "directories")}
    # In Go's patterns, `**` is no more than `*`.
    patterns = {re.sub(r"\*+", "*", pattern): excludes for pattern, excludes in patterns.items()}
    found: set[PurePosixPath] = set()
    for pattern in (each for each, excludes in patterns.items() if not excludes):
        fixed = re.sub(r"[^/]*[*?[].*", "", pattern)
        root = deployer.repository.root_for(fixed, deployer.written.file, deployer.top)
        is_this = deployer.repository.is_this(git.get("repoURL"))
        if root and (is_this or (is_this is None and fixed)) and re.match(r"[^/.]", pattern):
            found.update(
                PurePosixPath(each.relative_to(root)) for each in root.glob(pattern) if is_folder(each)
            )
    for folder in sorted(found):
        excluded = any(folder.full_match(pattern) for pattern, excludes in patterns.items() if excludes)
        if not excluded and not any(part.startswith(".") for part in folder.parts):
            yield folder


def _of_folder(folder: PurePosixPath) -> Parameters:
    return {
        **dict.fromkeys(("path", "path.path"), str(folder)),
        "path.basename": folder.name,
        "path.basenameNormalized": re.sub(r"[^a-z0-9.-]", "-", folder.name.lower()).strip("-."),
        **{f"path[{index}]": part for index, part in enumerate(folder.parts)},
    }


def _filled(value: Any, parameters: Parameters) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, parameters) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, parameters) for inner in value]
    if not isinstance(value, str):
        return value
    return _PLACEHOLDER.sub(
        lambda found: parameters.get(found[1], found[0]), _SEGMENT.sub(r"{{path[\1]}}", value)
    )


def _leave_out(deployer: Deployer, spec: dict[str, Any]) -> None:
    message = "its generators are not run; charts and overlays that it uses are judged by themselves"
    deployer.leave_out("generators", message)
    for _, source in sources_of(spec):
        if picked(mapped(source, "kustomize"), "patches", "components") or deployer.spec.get("templatePatch"):
            # The part of the path before any placeholder.
            path = re.sub(r"[^/]*\{\{.*", "", str(source.get("path") or "."))
            if root := deployer.repository.root_for(path, deployer.written.file, deployer.top):
                deployer.may_change.append(joined(root, path))
