"""What an image adds to a container: its command, stop signal, variables and files."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lastcall.objects.fields.patterns import alternatives, matched_alternative

# Manifests are for Linux, whose numbers differ from those of a Mac.
_SIGNAL_NUMBERS = {
    "1": "HUP",
    "2": "INT",
    "3": "QUIT",
    "9": "KILL",
    "10": "USR1",
    "12": "USR2",
    "15": "TERM",
    "28": "WINCH",
}
_LIBRARY = re.compile(r"^((index\.|registry-1\.)?docker\.io/(library/)?|(.+/)?library/)")
# Official images with no entrypoint, or with one that ends in `exec "$@"`.
_PLAIN = re.compile(
    r"debian|ubuntu|alpine|busybox|scratch|fedora|rockylinux|almalinux|amazonlinux|python|pypy|node|ruby|golang|rust"
    r"|php|openjdk|eclipse-temurin|amazoncorretto|mcr\.microsoft\.com/dotnet/\w[\w-]*"
)
# The default command and stop signal of official images of servers.
_SERVERS = {
    r"nginx:1\.(\d|1[0-7])\b.*": ("nginx", "SIGTERM"),
    r"(nginx|nginxinc/nginx-unprivileged):.*": ("nginx", "SIGQUIT"),
    r"php:.*fpm.*": ("php-fpm", "SIGQUIT"),
    r"php:.*apache.*": ("apache2-foreground", "SIGWINCH"),
    r"httpd:.*": ("httpd-foreground", "SIGWINCH"),
    r"haproxy:.*": ("haproxy", "SIGUSR1"),
    r"caddy:.*": ("caddy run", "SIGTERM"),
    r"tomcat:.*": ("catalina.sh run", "SIGTERM"),
}
_ANY_SERVER = alternatives(_SERVERS)
_BUSYBOX = re.compile(r"alpine|^([\w./-]+/)?busybox|wolfi|^(caddy|traefik)(:|$)|\bapk (-\S+ )*add\b")
_RED_HAT = re.compile(
    r"\bubi\d*\b|fedora|centos|(rocky|alma|amazon|oracle)linux|amazoncorretto|\b(yum|(micro)?dnf) "
)


class SourceLine(NamedTuple):
    """A line of a file that is no manifest, such as a Dockerfile."""

    file: str
    number: int
    text: str


class Instruction(NamedTuple):
    """The value of ENTRYPOINT, CMD, STOPSIGNAL or one variable."""

    words: tuple[str, ...]
    line: SourceLine | None = None


class CopiedFile(NamedTuple):
    path: str
    """In the image."""
    text: str
    source: str
    """The file that it is copied from."""
    first_line: int = 1
    """Where the text starts in that file, which is the Dockerfile for a here-document."""


def _no_files(pattern: str) -> list[CopiedFile]:
    return []


@dataclass(frozen=True)
class ImageConfig:
    """A field is None where it comes from an image that was not read."""

    base: str
    """The name of the image that it is built on, or else its own."""
    entrypoint: Instruction | None = None
    cmd: Instruction | None = None
    stop_signal: Instruction | None = None
    variables: Mapping[str, Instruction] = field(default_factory=dict)
    workdir: str = "/"
    copied: Callable[[str], list[CopiedFile]] = _no_files
    """The files that a Dockerfile copies to a path, whose last part may have wildcards."""
    sources: Callable[[str], list[CopiedFile]] = _no_files
    """The same for a path from the Dockerfile's folder, for files that a build packs into an archive."""
    sh: str | None = None
    """`ash` or `bash`, where `sh` is known to be that."""
    recipe: str | None = None
    """All that was done to an official image to make it: the Dockerfile, or nothing."""

    @property
    def has_files(self) -> bool:
        return self.copied is not _no_files


type Images = Callable[[str], ImageConfig | None]


@lru_cache(maxsize=1024)
def split_image(image: str) -> tuple[str, str]:
    """An image's repository, without Docker Hub's optional prefix, and its tag, which may be empty."""
    name = image.partition("@")[0]
    repository, _, tag = name.rpartition(":") if ":" in name.rpartition("/")[2] else (name, "", "")
    return _LIBRARY.sub("", repository), tag


def signal_name(written: str) -> str:
    """`SIGQUIT` for `3`, `quit` or `SIGQUIT`."""
    return "SIG" + _SIGNAL_NUMBERS.get(written, written.upper().removeprefix("SIG"))


def which_sh(clues: str) -> str | None:
    """What `sh` is, by an image's name or by the commands that built it."""
    if _BUSYBOX.search(clues):
        return "ash"
    return "bash" if _RED_HAT.search(clues) else None


@lru_cache(maxsize=1024)
def image_by_name(image: str) -> ImageConfig:
    """What an image's name alone tells, which is much for a Docker official image and nothing for others."""
    repository, tag = split_image(image)
    found = _ANY_SERVER.fullmatch(f"{repository}:{tag}")
    known = list(_SERVERS.values())[matched_alternative(found)] if found else None
    # Without its tag, php may be any of three images.
    if not known and (not _PLAIN.fullmatch(repository) or (repository == "php" and not tag and "@" in image)):
        return ImageConfig(image, sh=which_sh(image))
    command, stop_signal = known or ("", "SIGTERM")
    cmd = Instruction(tuple(command.split()))
    return ImageConfig(
        image, Instruction(()), cmd, Instruction((stop_signal,)), sh=which_sh(image), recipe=""
    )
