"""Find and read the files that the user named."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from lastcall.files.read.documents import STDIN, Source
from lastcall.files.read.unsupported import TEMPLATE_SUFFIXES
from lastcall.model.errors import InputError

LARGEST_FILE = 64 * 2**20
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
HELMFILE_NAMES = ("helmfile.yaml", "helmfile.yml", "helmfile.yaml.gotmpl")
RENDERED_FROM = (*KUSTOMIZATION_NAMES, "Chart.yaml")
# The files that mark a project of a tool that the audit does not run, each with what prints its objects.
OTHER_TOOLS = {
    "cdk8s.yaml": "`cdk8s synth --stdout`",
    "timoni.cue": "`timoni build`",
    "jsonnetfile.json": "`jsonnet` or `tk show`",
}

_SUFFIXES = (".yaml", ".yml", ".json", *TEMPLATE_SUFFIXES)
_CHART_FOLDERS = ("templates", "crds", "charts")
_FOREIGN_FOLDERS = (".git", ".github", ".venv", ".terraform", ".tox", "node_modules")


def expand(paths: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each file once, with whether the user named it and not just its folder."""
    seen = set()
    for path in paths:
        folder = path != STDIN and os.path.isdir(path)  # noqa: PTH112 - Path's own raises for a long name.
        for name in walk(path) if folder else [path]:
            if (real := os.path.realpath(name)) not in seen:
                seen.add(real)
                yield name, not folder


def walk(folder: str, *, every_file: bool = False) -> Iterator[str]:
    unlisted: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unlisted.append):
        folders[:] = sorted(name for name in folders if name not in _FOREIGN_FOLDERS)
        paths = (Path(parent, name) for name in sorted(files) if every_file or _is_manifest(name))
        yield from (str(path) for path in paths if path.is_file())
    # Reading one of these fails in the same way, which reports it.
    yield from (str(error.filename) for error in unlisted)


def _is_manifest(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or name in KUSTOMIZATION_NAMES or name in OTHER_TOOLS


def chart_of(path: Path) -> Path | None:
    """The outermost chart that has this path among its templates, CRDs or subcharts."""
    inner = (each for each in reversed(path.parents) if each.name in _CHART_FOLDERS)
    return next((each.parent for each in inner if os.path.isfile(each.parent / "Chart.yaml")), None)  # noqa: PTH113


def git_root(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def mentions_gitops(source: Source) -> bool:
    return "toolkit.fluxcd.io/v" in source.text or (
        "argoproj.io/v" in source.text and "Application" in source.text
    )


def is_helmfile(name: str) -> bool:
    path = Path(name)
    return path.name in HELMFILE_NAMES or path.parent.name == "helmfile.d"


def read_source(name: str) -> Source:
    try:
        with open(0 if name == STDIN else name, "rb", closefd=name != STDIN) as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error
    if len(data) > LARGEST_FILE:
        raise InputError(f"larger than the limit of {LARGEST_FILE // 2**20} MiB")
    return Source(name, data)
