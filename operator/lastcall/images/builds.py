"""Which Dockerfile of a repository builds which image."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from lastcall.images.dockerfile import Build
from lastcall.images.instructions import expand
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.images import split_image

_MOST_FOLDERS = 20_000
_LONGEST_FILE = 1_048_576
_SKIPPED_FOLDER = re.compile(r"\..*|node_modules|vendor|venv|site-packages|__pycache__|target")
_DOCKERFILE = re.compile(r"(.+\.)?(Docker|Container)file([.-].+)?")
_SKAFFOLD = re.compile(r"skaffold.*\.ya?ml")
_COMPOSE = re.compile(r"(docker-)?compose.*\.ya?ml")
_NOT_PRODUCTION = re.compile(
    r"(?<![a-z])(dev|develop(ment)?|debug|tests?|local|override|e2e|dockerignore)(?![a-z])", re.I
)
_OTHER_BUILDERS = ("jib", "ko", "buildpacks", "bazel", "custom")


class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """libyaml's parser with Python's composer, in which deep nesting raises and does not crash."""

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


class Declared(NamedTuple):
    """A build that skaffold or compose names."""

    image: str
    build: Build | None
    """None: the image is built without a Dockerfile."""


class Repository:
    """The builds under some folders."""

    def __init__(self, roots: Sequence[Path]) -> None:
        # By the image's name without its tag.
        self._skaffold: dict[str, list[Declared]] = {}
        self._compose: dict[str, list[Declared]] = {}
        self._by_folder: dict[str, list[Build | None]] = {}
        for root in roots:
            folders = list(islice(_folders(root), _MOST_FOLDERS + 1))
            for folder, names in folders:
                self._read(root, folder, names)
            # In the part that was not searched, a folder may have a twin.
            if len(folders) > _MOST_FOLDERS:
                self._by_folder.clear()

    def declared(self, image: str) -> list[Build | None]:
        """This image's builds in skaffold, or else in compose. The tag decides among several."""
        repository, tag = split_image(image)
        for source in (self._skaffold, self._compose):
            if same := source.get(repository):
                tagged = [each for each in same if split_image(each.image)[1] == tag]
                return _distinct([each.build for each in tagged or same])
        return []

    def likely(self, image: str) -> list[Build | None]:
        """The builds that have the last part of this image's name: of skaffold, or else by their folder."""
        name = split_image(image)[0].rpartition("/")[2]
        # Skaffold puts a default repository before a bare name.
        return (
            self.declared(name)
            if any(each.image == name for each in self._skaffold.get(name, ()))
            else self._by_folder.get(name, [])
        )

    def _read(self, root: Path, folder: Path, names: list[str]) -> None:
        for name in names:
            if _SKAFFOLD.fullmatch(name):
                _index(self._skaffold, _skaffold, folder / name)
            elif _COMPOSE.fullmatch(name) and not _NOT_PRODUCTION.search(name):
                _index(self._compose, _compose, folder / name)
        files = [name for name in names if _DOCKERFILE.fullmatch(name) and not _NOT_PRODUCTION.search(name)]
        if files:
            plain = files in (["Dockerfile"], ["Containerfile"])
            build = Build(folder / files[0], contexts_of(folder, root)) if plain else None
            own, parent = folder.resolve().name, folder.resolve().parent.name
            # Compose names an image after its project, which old versions wrote without hyphens.
            for name in {own, f"{parent}-{own}", f"{parent}_{own}", f"{parent.replace('-', '')}_{own}"}:
                self._by_folder.setdefault(name.lower(), []).append(build)


def root_of(path: Path) -> Path:
    """The Git work tree that a file or folder is in, or else the folder itself."""
    folder = path if path.is_dir() else path.parent
    real = folder.resolve()
    top = next((each for each in (real, *real.parents) if (each / ".git").exists()), real)
    return top if folder.is_absolute() else Path(os.path.relpath(top))


def contexts_of(folder: Path, root: Path) -> tuple[Path, ...]:
    """Where the context of a Dockerfile may be: in its folder, or above it up to the root."""
    depth = len(folder.resolve().relative_to(root.resolve()).parts)
    return tuple(Path(os.path.normpath(folder / ("../" * up))) for up in range(depth + 1))


def _index(
    index: dict[str, list[Declared]], read: Callable[[Any, Path], Iterator[Declared]], file: Path
) -> None:
    for config in _documents(file):
        for each in read(config, file.parent):
            index.setdefault(split_image(each.image)[0], []).append(each)


def _folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not _SKIPPED_FOLDER.fullmatch(name))
        yield Path(folder), sorted(names)


def _distinct(builds: list[Build | None]) -> list[Build | None]:
    keys = [build and (build.dockerfile.resolve(), build.target) for build in builds]
    return [build for index, build in enumerate(builds) if keys.index(keys[index]) == index]


def _text(path: Path) -> str:
    try:
        readable = path.is_file() and path.stat().st_size <= _LONGEST_FILE
        return path.read_text(encoding="utf-8-sig", errors="replace") if readable else ""
    except OSError:
        return ""


def _documents(path: Path) -> list[Any]:
    """Nothing for a file that is not YAML: it is no input of the audit, and only a source of hints."""
    text = _text(path)
    try:
        return list(yaml.load_all(text, _Loader)) if "build" in text and "image" in text else []
    except yaml.YAMLError, ValueError, RecursionError:
        return []


def _string(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) and "\0" not in found else ""


def _items(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def _arguments(written: Any) -> dict[str, str]:
    if isinstance(written, dict):
        return {
            str(name): str(value) for name, value in written.items() if isinstance(value, str | int | float)
        }
    return dict(each.split("=", 1) for each in _items(written) if isinstance(each, str) and "=" in each)


def _skaffold(config: Any, folder: Path) -> Iterator[Declared]:
    """A profile's artifact counts only for an image that the main build lacks."""
    main = _items(config, "build", "artifacts")
    names = {_string(artifact, "image") for artifact in main}
    profiles = (
        each for each in _items(config, "profiles") if not _NOT_PRODUCTION.search(_string(each, "name"))
    )
    more = (each for profile in profiles for each in _items(profile, "build", "artifacts"))
    for artifact in (*main, *(each for each in more if _string(each, "image") not in names)):
        if not (image := _string(artifact, "image")):
            continue
        settings, context = (
            artifact.get("docker") or artifact.get("kaniko"),
            folder / _string(artifact, "context"),
        )
        dockerfile = context / (_string(settings, "dockerfile") or "Dockerfile")
        build = Build(
            dockerfile,
            (context,),
            _string(settings, "target") or None,
            _arguments(dig(settings, "buildArgs")),
        )
        yield Declared(image, None if any(name in artifact for name in _OTHER_BUILDERS) else build)


def _compose(config: Any, folder: Path) -> Iterator[Declared]:
    services = dig(config, "services")
    lines = re.findall(r"(?m)^(?:export +)?(\w+)=(.*)", _text(folder / ".env"))
    variables: dict[str, str] = {}
    for name, value in lines:
        variables[name] = expand(value.partition(" #")[0].strip().strip("\"'"), variables)
    for service in services.values() if isinstance(services, dict) else ():
        image, settings = expand(_string(service, "image"), variables), dig(service, "build")
        place, file, target = (
            expand(_string(settings, each), variables) for each in ("context", "dockerfile", "target")
        )
        context = folder / (place or _string(settings))
        if (
            image
            and settings
            and context.is_dir()
            and not _NOT_PRODUCTION.search(f"{Path(file).name} {target}")
        ):
            arguments = {
                name: expand(value, variables) for name, value in _arguments(dig(settings, "args")).items()
            }
            yield Declared(
                image, Build(context / (file or "Dockerfile"), (context,), target or None, arguments)
            )
