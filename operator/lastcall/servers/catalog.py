"""Every known server, and how to tell which one runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from lastcall.model.base import KubeObject
from lastcall.objects.containers import Container, once_per_container
from lastcall.objects.images import split_image
from lastcall.objects.patterns import alternatives, matched_alternative
from lastcall.objects.shell import basename
from lastcall.servers import (
    apache,
    caddy,
    coredns,
    dotnet,
    go,
    gunicorn,
    haproxy,
    ingress_nginx,
    lighttpd,
    nginx,
    node,
    pgbouncer,
    php_fpm,
    puma,
    spring_boot,
    starman,
    tomcat,
    traefik,
    uvicorn,
    uwsgi,
)
from lastcall.servers.server import Server

# Where clues fit several, the first is taken.
_MODULES = (
    nginx,
    php_fpm,
    apache,
    lighttpd,
    haproxy,
    caddy,
    traefik,
    gunicorn,
    uvicorn,
    uwsgi,
    starman,
    spring_boot,
    tomcat,
    puma,
    dotnet,
    ingress_nginx,
    coredns,
    pgbouncer,
    node,
    go,
)
SERVERS: dict[str, Server] = {module.SERVER.name: module.SERVER for module in _MODULES}

# A container that runs one of these does not run its image's server.
_OTHER_PROGRAMS = re.compile(r"(php|python|ruby|perl)[\d.]*|celery|sidekiq|cron|crond|sleep|tail|supervisord")


def recognise(container: Container | KubeObject) -> Server | None:
    """The server of a container, or of a container's spec: by its command, its image, then its settings."""
    return _recognise(container if isinstance(container, Container) else Container.alone(container))


def recognise_command(command: Sequence[str], variables: Mapping[str, str] | None = None) -> Server | None:
    env = [{"name": name, "value": value} for name, value in (variables or {}).items()]
    return recognise({"command": list(command), "env": env})


def recognise_header(value: str) -> Server | None:
    """By a reply's Server header, which behind a proxy is often the proxy's."""
    return _first("header", re.split(r"[/\s]", value.strip())[:1])


def by_program(container: Container) -> Server | None:
    """The server only if the command that is started names it."""
    launch = container.launch
    # A JVM is told apart by its main class.
    return _first("programs", map(basename, launch.argv if launch.program == "java" else launch.argv[:1]))


@once_per_container
def _recognise(container: Container) -> Server | None:
    by_image = None if _OTHER_PROGRAMS.fullmatch(container.launch.program) else _by_image(container)
    return (
        by_program(container)
        or by_image
        or _first("flags", (word.text.partition("=")[0] for word in container.words))
        or _first("variables", container.environment.variables)
        or next((each for each in SERVERS.values() if each.has_files and each.has_files(container)), None)
    )


def _by_image(container: Container) -> Server | None:
    repository, tag = split_image(container.image_config.base)
    parts = repository.split("/")
    return _first("images", (f"{'/'.join(parts[-count:])}:{tag}" for count in (1, 2)))


def _first(clue: str, texts: Iterable[str]) -> Server | None:
    found = [matched_alternative(match) for match in map(_pattern(clue).fullmatch, texts) if match]
    return _MODULES[min(found)].SERVER if found else None


@cache
def _pattern(clue: str) -> re.Pattern[str]:
    return alternatives(getattr(server, clue) for server in SERVERS.values())
