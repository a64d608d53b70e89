from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting
from lastcall.servers.config_files import last_seconds, limit, named_file, statements
from lastcall.servers.server import Remedy, Server


def _option(container: Container, name: str) -> Setting | None:
    files = container.files.find(named_file(container, "--?config|-c") or "/etc/caddy/Caddyfile")
    return last_seconds(statements(files, name))


SERVER = Server(
    "Caddy",
    "Finishes open requests, within `grace_period` (no limit). SIGQUIT cuts them.",
    Remedy(),
    drilled="2.6",
    programs=r"caddy",
    images=r"caddy:.*",
    header=r"Caddy",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=lambda container: limit(_option(container, "grace_period")),
    delay=lambda container: _option(container, "shutdown_delay"),
)
