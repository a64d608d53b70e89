import re

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Setting, value_or_zero
from lastcall.servers.config_files import directives, last_seconds, named_file, ruby_environment
from lastcall.servers.server import Remedy, Server

_WORKERS = re.compile(r"-w\d*|--workers")


def _files(container: Container) -> list[File]:
    if named := named_file(container, "-C|--config"):
        return container.files.find(named)
    environment = ruby_environment(container, "APP_ENV", "RACK_ENV", "RAILS_ENV") or "development"
    return container.files.find(f"config/puma/{environment}.rb") or container.files.find("config/puma.rb")


def _seconds(container: Container, name: str) -> Setting | None:
    """Only a literal at the start of a line: the file is Ruby, and others are mostly conditional."""
    written = directives(_files(container), name, r"[ \t(]+(\d+|:immediately)\)?[ \t]*(?:#.*)?$")
    return last_seconds(
        [each._replace(text="0") if each.text == ":immediately" else each for each in written]
    )


def _may_be_a_cluster(container: Container) -> bool:
    counts = (
        next(container.flags(_WORKERS), None),
        *directives(_files(container), "workers", r"[ \t(]+([^#)\n]*)")[-1:],
        container.variable("WEB_CONCURRENCY"),
    )
    count = next(filter(None, counts), None)
    return count.text != "0" if count else container.environment.hides("WEB_CONCURRENCY")


def _drain_limit(container: Container) -> Setting | None:
    """Whichever ends first. Only a cluster's master has workers to kill."""
    names = ["force_shutdown_after", *(["worker_shutdown_timeout"] if _may_be_a_cluster(container) else [])]
    return min(filter(None, (_seconds(container, name) for name in names)), key=value_or_zero, default=None)


SERVER = Server(
    "Puma",
    "Finishes open requests. In cluster mode `worker_shutdown_timeout` limits that (30 s).",
    Remedy(),
    drilled="5.6",
    programs=r"puma",
    variables=r"PUMA_(?!PORT|SERVICE_).*",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=_drain_limit,
    keep_alive=lambda container: _seconds(container, "persistent_timeout"),
    set_drain_limit="`force_shutdown_after {}`",
    set_keep_alive="`persistent_timeout {}`",
)
