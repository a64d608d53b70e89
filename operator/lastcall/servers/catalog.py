"""Every known server, and how to tell which one runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, dropwhile

from lastcall.model.base import KubeObject
from lastcall.objects.containers.container import Container, once_per_container
from lastcall.objects.containers.shell import basename
from lastcall.objects.fields.patterns import alternatives, matched_alternative
from lastcall.objects.inventory.images import split_image
from lastcall.servers import (
    apache,
    caddy,
    celery,
    coredns,
    dotnet,
    dramatiq,
    go,
    gunicorn,
    haproxy,
    horizon,
    ingress_nginx,
    laravel,
    lighttpd,
    nginx,
    node,
    pgbouncer,
    php_fpm,
    puma,
    quarkus,
    rq,
    sidekiq,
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
    quarkus,
    spring_boot,
    tomcat,
    puma,
    dotnet,
    ingress_nginx,
    coredns,
    pgbouncer,
    node,
    go,
    celery,
    sidekiq,
    rq,
    dramatiq,
    laravel,
    horizon,
)
SERVERS: dict[str, Server] = {module.SERVER.name: module.SERVER for module in _MODULES}

_INTERPRETERS = re.compile(r"(php|python|ruby|perl)[\d.]*")
# A container that runs one of these does not run its image's server.
_OTHER_PROGRAMS = re.compile(rf"{_INTERPRETERS.pattern}|celery|cron|crond|sleep|tail|supervisord")
# A subcommand comes early, and matching every start of a longer command would take quadratic time.
_MOST_WORDS = 16


def recognise(container: Container | KubeObject) -> Server | None:
    """The server of a container, or of a container's spec: by its command, its image, then its settings."""
    return _recognise(container if isinstance(container, Container) else Container.alone(container))


def recognise_worker(container: Container | KubeObject) -> Server | None:
    return server if (server := recognise(container)) and server.runs_jobs else None


def recognise_command(command: Sequence[str], variables: Mapping[str, str] | None = None) -> Server | None:
    env = [{"name": name, "value": value} for name, value in (variables or {}).items()]
    return recognise({"command": list(command), "env": env})


def recognise_header(value: str) -> Server | None:
    """By a reply's Server header, which behind a proxy is often the proxy's."""
    return _first("header", re.split(r"[/\s]", value.strip())[:1])


def by_program(container: Container) -> Server | None:
    """The server only if the command that is started names it."""
    launch = container.launch
    # A JVM is told apart by its main class or its jar.
    programs = map(basename, launch.argv if launch.program == "java" else launch.argv[:1])
    return _first("programs", programs) or _first("commands", _starts(launch.argv))


def _starts(argv: list[str]) -> Iterable[str]:
    """Ever longer starts of a command, from its program or else from an interpreter's script."""
    if argv and _INTERPRETERS.fullmatch(basename(argv[0])):
        argv = list(dropwhile(lambda word: word.startswith("-") or "=" in word, argv[1:]))
    words = (basename(argv[0]), *argv[1:_MOST_WORDS]) if argv else ()
    return accumulate(words, "{} {}".format)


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
