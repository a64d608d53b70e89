from lastcall.objects.containers import Container
from lastcall.objects.places import Setting
from lastcall.servers.config_files import directives, last_seconds, named_file
from lastcall.servers.server import Remedy, Server


def _seconds(container: Container, name: str) -> Setting | None:
    """Only a literal at the start of a line: the file is Ruby, and others are mostly conditional."""
    files = container.files.find(named_file(container, "-C|--config") or "config/puma.rb")
    written = directives(files, name, r"[ \t(]+(\d+|:immediately)\)?[ \t]*(?:#.*)?$")
    return last_seconds(
        [each._replace(text="0") if each.text == ":immediately" else each for each in written]
    )


SERVER = Server(
    "Puma",
    "Finishes open requests. In cluster mode `worker_shutdown_timeout` limits that (30 s).",
    Remedy(),
    drilled="5.6",
    programs=r"puma",
    variables=r"PUMA_(?!PORT|SERVICE_).*",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=lambda each: (
        _seconds(each, "force_shutdown_after") or _seconds(each, "worker_shutdown_timeout")
    ),
    keep_alive=lambda container: _seconds(container, "persistent_timeout"),
    set_drain_limit="`force_shutdown_after {}`",
    set_keep_alive="`persistent_timeout {}`",
)
