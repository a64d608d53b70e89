import re
from dataclasses import replace

from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import number
from lastcall.objects.inventory.places import Option, Setting
from lastcall.servers.config_files import directives, named_file
from lastcall.servers.patches import takes_more_args
from lastcall.servers.server import Remedy, Server

_VARIABLE = "GUNICORN_CMD_ARGS"
_FLAGS = {
    "graceful_timeout": re.compile("--graceful-timeout"),
    "keepalive": re.compile("--keep-alive"),
    "worker_class": re.compile("-k|--worker-class"),
    "threads": re.compile("--threads"),
}


def _option(container: Container, name: str) -> Option | None:
    """A flag overrides the configuration file, of which only literal values are read."""
    if flag := next(container.flags(_FLAGS[name]), None):
        return flag
    path = (named_file(container, "-c|--config") or "gunicorn.conf.py").removeprefix("file:")
    written = directives(container.files.find(path), name, r"[ \t]*=([^#\n]*)")
    if not written:
        return None
    return (
        written[-1]
        if re.fullmatch(r"[\d.]+|[\w.]+Worker|gthread|gevent|sync", written[-1].text or "")
        else written[-1]._replace(text=None)
    )


def _seconds(container: Container, name: str) -> Setting | None:
    return option.setting() if (option := _option(container, name)) else None


def _worker(container: Container) -> str | None:
    """None if no setting that can be seen chooses it."""
    named, threads = _option(container, "worker_class"), _option(container, "threads")
    if named and named.text != "sync":
        return named.text
    return "gthread" if threads and (number(threads.text) or 0) > 1 else named and named.text


def _keep_alive(container: Container) -> Setting | None:
    """Sync workers close every connection after its reply."""
    return _seconds(container, "keepalive") if _worker(container) not in (None, "sync") else None


def _adapt(remedy: Remedy, container: Container) -> Remedy:
    # uvicorn's worker would close each connection after its reply without saying so.
    if _worker(container) not in (None, "gthread"):
        return Remedy()
    if (keep_alive := _seconds(container, "keepalive")) and keep_alive.value == 0:
        return Remedy()
    if container.launch.program.startswith("gunicorn") and takes_more_args(container):
        return remedy
    if container.environment.hides(_VARIABLE) or container.image_config.variables.get(_VARIABLE):
        return replace(remedy, flags=())
    value = " ".join((container.environment.value(_VARIABLE) or "", *remedy.flags)).strip()
    return replace(remedy, flags=(), variables={_VARIABLE: value})


SERVER = Server(
    "gunicorn",
    "Finishes open requests, within `--graceful-timeout` (30 s). SIGQUIT and SIGINT cut them. "
    "The threaded workers of older versions leave idle connections open and unread; those of version 27 "
    "and sync workers do not.",
    Remedy("With threaded workers, start gunicorn with `--keep-alive 0`.", flags=("--keep-alive", "0")),
    drilled="20.1",
    programs=r"gunicorn3?(\.app\.wsgiapp)?",
    images=r".*gunicorn.*",
    variables=_VARIABLE,
    header=r"gunicorn",
    drains_at=("SIGTERM",),
    adapt=_adapt,
    drain_limit=lambda container: _seconds(container, "graceful_timeout"),
    keep_alive=_keep_alive,
    set_drain_limit="`--graceful-timeout {}`",
    set_keep_alive="`--keep-alive {}`",
)
