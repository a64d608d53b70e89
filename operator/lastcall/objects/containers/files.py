"""The files of a container that can be read: mounted ConfigMaps, and what its Dockerfile copies."""

import posixpath
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.read_fields import LONG_VALUE
from lastcall.objects.inventory.images import CopiedFile, ImageConfig, SourceLine
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place

_PROGRAM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class File(NamedTuple):
    path: str
    text: str
    place: Place
    """The ConfigMap's key, or the container's image with the file's first line."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def at_line(self, number: int) -> Place:
        if (first := self._first_line()) is None:
            return self.place
        text = dig(self.text.split("\n"), number - 1) or ""
        return self.place._replace(line=SourceLine(first.file, first.number + number - 1, text))

    def at_offset(self, offset: int) -> Place:
        return self.at_line(self.text.count("\n", 0, offset) + 1) if self._first_line() else self.place

    def _first_line(self) -> SourceLine | None:
        """Where it is a file of its own: in an image, or behind a generated ConfigMap."""
        origin = self.place.entry.origin
        if self.place.line or not origin or not origin.read_only:
            return self.place.line
        file, line, _ = origin.locate(self.place.path)
        return SourceLine(file, 1, "") if line == 1 and file != origin.file else None


class ContainerFiles:
    def __init__(
        self, spec: KubeObject, place: Place, image: ImageConfig, config_map: Callable[[str], Entry | None]
    ) -> None:
        self._spec = spec
        self._place = place
        self._image = image
        self._config_map = config_map
        self._workdir: str = spec.get("workingDir") or image.workdir
        self._is_empty = not image.has_files and "volumeMounts" not in spec

    def find(self, pattern: str) -> list[File]:
        """The files at a path, whose last part may have wildcards, in the order of their names."""
        if self._is_empty:
            return []
        pattern = self._absolute(pattern)
        copied = [self._in_image(each) for each in self._image.copied(pattern)]
        # A mount hides what the image has under it.
        found = {file.path: file for file in copied if not any(_holds(at, file.path) for at in self._mounts)}
        found |= {file.path: file for file in self.mounted if _matches(file.path, pattern)}
        return [found[path] for path in sorted(found)]

    def read(self, *paths: str) -> File | None:
        """The first of these files that is there."""
        return next((file for path in paths for file in self.find(path)), None)

    def program(self, name: str) -> File | None:
        """The file that a command starts."""
        if "/" in name or self._is_empty:
            return self.read(name)
        own = dig(self._image.variables, "PATH", 0, 0) or ""
        return self.read(*(f"{folder}/{name}" for folder in (*own.split(":"), *_PROGRAM_FOLDERS) if folder))

    def sources(self, pattern: str) -> list[File]:
        """Files beside the Dockerfile that its build may pack into an archive."""
        return [self._in_image(each) for each in self._image.sources(pattern)]

    def hides(self, path: str) -> bool:
        """Whether a volume that cannot be read is mounted at, above or under this path."""
        path = self._absolute(path)
        return any(
            _holds(at, path) or _holds(path, at) for at, files in self._mounts.items() if files is None
        )

    @cached_property
    def mounted(self) -> list[File]:
        return [file for files in self._mounts.values() for file in files or ()]

    @cached_property
    def _mounts(self) -> dict[str, list[File] | None]:
        """The files at each mount point. None for a volume that is no ConfigMap, or one that was not read."""
        if "volumeMounts" not in self._spec:
            return {}
        pod = dig(self._place.entry.obj, *self._place.path[:-2])
        volumes = {volume.get("name"): volume for volume in dig(pod, "volumes") or ()}
        mounts: dict[str, list[File] | None] = {}
        for mount in self._spec["volumeMounts"]:
            at, part = self._absolute(mount.get("mountPath", "")), mount.get("subPath", "").strip("/")
            files = [
                file and file._replace(path=posixpath.normpath(f"{at}/{file.path.removeprefix(part)}"))
                for file in self._volume(volumes.get(mount.get("name"), {}))
                if file is None or not part or _holds(part, file.path)
            ]
            readable = [file for file in files if file and file.text != LONG_VALUE]
            mounts[at] = readable if readable or not files else None
        return mounts

    def _volume(self, volume: KubeObject) -> Iterator[File | None]:
        for source in dig(volume, "projected", "sources") or [volume]:
            reference = source.get("configMap") or {}
            entry = self._config_map(reference["name"]) if "name" in reference else None
            if entry is None:
                yield None
                continue
            data = entry.obj.get("data", {})
            items = reference.get("items") or [{"key": key, "path": key} for key in data]
            for item in items:
                if (key := item.get("key")) in data:
                    yield File(item.get("path", key), data[key], Place(entry, ("data", key)))

    def _absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._workdir, path))

    def _in_image(self, file: CopiedFile) -> File:
        first = SourceLine(file.source, file.first_line, file.text.partition("\n")[0])
        return File(file.path, file.text, self._place.at("image")._replace(line=first))


def _holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _matches(path: str, pattern: str) -> bool:
    (folder, name), (wanted_folder, wanted_name) = posixpath.split(path), posixpath.split(pattern)
    return folder == wanted_folder and fnmatchcase(name, wanted_name)
