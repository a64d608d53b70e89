"""What a Dockerfile says of the image that it builds."""

import json
import os
import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from lastcall.images.copies import Copy, Finder, Folders, copied
from lastcall.images.instructions import Line, expand, split
from lastcall.objects.inventory.images import CopiedFile, ImageConfig, Instruction, which_sh

_LONGEST_FILE = 262_144
_MOST_STAGES = 100
_WINDOWS = re.compile(r"nanoserver|servercore|/windows")


@dataclass(frozen=True)
class Build:
    dockerfile: Path
    contexts: tuple[Path, ...]
    """Several where it is not known: the first that has a file is taken."""
    target: str | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)


def read_build(build: Build, base_image: Callable[[str], ImageConfig], folders: Folders) -> ImageConfig:
    """The image of the build's target, or of its last stage. Raises OSError or ValueError."""
    if not build.dockerfile.is_file():
        raise ValueError("it is not a file")
    if build.dockerfile.stat().st_size > _LONGEST_FILE:
        raise ValueError(f"it is longer than {_LONGEST_FILE // 1024} KiB")
    text = build.dockerfile.read_text(encoding="utf-8-sig", errors="replace")
    shared = _Shared(build, base_image, folders, text)
    stages: list[_Stage] = []
    for line in split(text, os.path.normpath(build.dockerfile)):
        if line.keyword == "FROM":
            if len(stages) == _MOST_STAGES:
                raise ValueError(f"it has more than {_MOST_STAGES} stages")
            stages.append(_Stage(shared, line, stages))
        elif stages:
            stages[-1].apply(line)
        elif line.keyword == "ARG":
            shared.declare(line, shared.arguments, shared.arguments)
    if not (wanted := _named(stages, build.target or str(len(stages) - 1))):
        raise ValueError(f"it has no stage {build.target}" if build.target else "it has no FROM")
    return wanted.image()


@dataclass
class _Shared:
    build: Build
    base_image: Callable[[str], ImageConfig]
    folders: Folders
    text: str
    arguments: dict[str, str] = field(default_factory=dict)
    """Those declared before the first FROM."""

    def declare(self, line: Line, known: Mapping[str, str], into: dict[str, str]) -> None:
        for word in line.words(known):
            name, has_default, default = word.partition("=")
            value = self.build.arguments.get(name, default if has_default else self.arguments.get(name))
            if value is not None:
                into[name] = value


class _Stage:
    def __init__(self, shared: _Shared, line: Line, earlier: list[_Stage]) -> None:
        words = [word for word in line.words(shared.arguments) if not word.startswith("--")] or [""]
        parent = None if words[0].isdecimal() else _named(earlier, words[0])
        self.name = words[2].lower() if len(words) > 2 else None
        self._shared = shared
        self._earlier = list(earlier)
        self._config: ImageConfig = parent.image() if parent else shared.base_image(words[0])
        self._arguments: dict[str, str] = dict(parent._arguments) if parent else {}
        self._variables = dict(self._config.variables)
        self._values = {name: value.words[0] for name, value in self._variables.items()}
        default = ("cmd", "/S", "/C") if _WINDOWS.search(words[0]) else ("/bin/sh", "-c")
        self._shell: tuple[str, ...] = parent._shell if parent else default
        self._copies: list[Copy] = []
        self._files = copied(self._copies, self._config.copied)
        self._has_cmd = False

    def image(self) -> ImageConfig:
        config, text = self._config, self._shared.text
        return replace(
            config,
            variables=self._variables,
            copied=self._files,
            sources=self._shared.folders.finder(self._shared.build.dockerfile.parent),
            # With one stage, the package manager tells what an unknown base is.
            sh=config.sh or (None if self._earlier or config.recipe is not None else which_sh(text)),
            recipe=None if config.recipe is None else text if config.recipe in text else config.recipe + text,
        )

    def apply(self, line: Line) -> None:
        known = ChainMap(self._values, self._arguments)
        config = self._config
        match line.keyword:
            case "ARG":
                self._shared.declare(line, known, self._arguments)
            case "ENV":
                self._set_variables(line, known)
            case "WORKDIR":
                self._config = replace(config, workdir=self._path(" ".join(line.words(known))))
            case "SHELL":
                self._shell = _json_form(line.rest) or self._shell
            case "STOPSIGNAL":
                signal = expand(line.rest, known)
                self._config = replace(
                    config, stop_signal=None if "$" in signal else Instruction((signal,), line.source)
                )
            case "CMD":
                self._config, self._has_cmd = replace(config, cmd=self._command(line)), True
            case "ENTRYPOINT":
                # It clears the CMD of the base image.
                cmd = config.cmd if self._has_cmd else Instruction(())
                self._config = replace(config, entrypoint=self._command(line), cmd=cmd)
            case _:
                self._copy(line, known)

    def _command(self, line: Line) -> Instruction:
        words = _json_form(line.rest)
        return Instruction((*self._shell, line.rest) if words is None else words, line.source)

    def _set_variables(self, line: Line, known: Mapping[str, str]) -> None:
        words = line.words(known)
        if words and "=" not in words[0]:
            words = [f"{words[0]}={' '.join(words[1:])}"]
        for name, _, value in (word.partition("=") for word in words):
            self._variables[name], self._values[name] = Instruction((value,), line.source), value

    def _copy(self, line: Line, known: Mapping[str, str]) -> None:
        rest = re.sub(r"^(--\S+\s+)*", "", line.rest)
        paths = [expand(each, known) for each in _json_form(rest) or ()] or line._replace(rest=rest).words(
            known
        )
        if len(paths) < 2:
            return
        origin: Finder = self._shared.folders.finder(*self._shared.build.contexts)
        if named := re.search(r"--from=(\S+)", line.rest):
            stage = _named(self._earlier, expand(named[1], known))
            origin = stage._files if stage else lambda _: []
        *sources, destination = paths
        into_folder = len(sources) > 1 or destination.endswith(("/", "."))
        for source in sources:
            own = _here_document(line, source) or (origin, posixpath.normpath(f"/{source.lstrip('/')}"))
            self._copies.append(Copy(*own, self._path(destination), into_folder))

    def _path(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._config.workdir, path))


def _here_document(line: Line, source: str) -> tuple[Finder, str] | None:
    for name, text, first_line in line.documents:
        if source in (f"<<{name}", f"<<-{name}"):
            file = CopiedFile(f"/{name}", text, line.source.file, first_line)
            return (lambda path: [file] if path == file.path else []), file.path  # noqa: B023
    return None


def _named(stages: list[_Stage], name: str) -> _Stage | None:
    return next(
        (stage for index, stage in enumerate(stages) if name.lower() in (stage.name, str(index))), None
    )


def _json_form(text: str) -> tuple[str, ...] | None:
    """None for the shell form, which is also what Docker takes a list for that is not valid JSON."""
    try:
        words = json.loads(text)
    except ValueError, RecursionError:
        return None
    return tuple(words) if isinstance(words, list) and all(isinstance(word, str) for word in words) else None
