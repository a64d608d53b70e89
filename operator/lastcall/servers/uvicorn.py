import re

from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting
from lastcall.servers.server import Remedy, Server

_DRAIN = re.compile("--timeout-graceful-shutdown"), re.compile("UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN")
_KEEP_ALIVE = re.compile("--timeout-keep-alive"), re.compile("UVICORN_TIMEOUT_KEEP_ALIVE")


def _keep_alive(container: Container) -> Setting | None:
    """Its command has no configuration file, so without a flag or a variable the default is certain."""
    launch = container.launch
    if (written := container.seconds(*_KEEP_ALIVE)) or launch.program != "uvicorn":
        return written
    if container.environment.hides(_KEEP_ALIVE[1].pattern) or any(
        word.startswith("$") and "PORT" not in word and "HOST" not in word for word in launch.argv
    ):
        return None
    return Setting(_KEEP_ALIVE[0].pattern, 5, launch.command[0].place, default=True)


SERVER = Server(
    "uvicorn",
    "Finishes open requests, within `--timeout-graceful-shutdown` (no limit).",
    Remedy(),
    drilled="0.58",
    programs=r"uvicorn|fastapi",
    variables=r"UVICORN_(?!PORT_\d|SERVICE_).*",
    flags=_DRAIN[0].pattern,
    header=r"uvicorn",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=lambda container: container.seconds(*_DRAIN),
    keep_alive=_keep_alive,
    set_drain_limit="`--timeout-graceful-shutdown {}`",
    set_keep_alive="`--timeout-keep-alive {}`",
)
