from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting
from lastcall.servers.config_files import directives, last_seconds, named_file
from lastcall.servers.server import Remedy, Server


def _time(container: Container, name: str) -> Setting | None:
    path = named_file(container, "-f") or "/usr/local/etc/haproxy/haproxy.cfg"
    files = container.files.find(path) or container.files.find(f"{path}/*.cfg")
    return last_seconds(directives(files, name, r"[ \t]+(\S+)"), unit=0.001)


SERVER = Server(
    "HAProxy",
    "SIGTERM cuts open requests. SIGUSR1 finishes them.",
    Remedy(
        "Stop HAProxy with SIGUSR1. The official image does; others need `STOPSIGNAL SIGUSR1`.",
        stop_signal="SIGUSR1",
    ),
    drilled="2.6",
    programs=r"haproxy",
    images=r"haproxy(-(alpine|debian|ubuntu))?:.*",
    drains_at=("SIGUSR1",),
    # Its `hard-stop-after` is not read as a drain limit: it is mostly set for reloads, and to many minutes.
    delay=lambda container: _time(container, "grace"),
)
