import re

from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.places import Option, Place, Setting
from lastcall.servers.config_files import last_seconds, limit, named_file
from lastcall.servers.server import Remedy, Server

_DELAY = re.compile("--shutdown-grace-period")
_KEY = "worker-shutdown-timeout"


def _drain_limit(container: Container) -> Setting | None:
    name = (named_file(container, "--configmap") or "").rpartition("/")[2]
    entry = container.config_map(name) if name else None
    if entry is None or (text := dig(entry.obj, "data", _KEY)) is None:
        return None
    return limit(Option(_KEY, text, Place(entry, ("data", _KEY))).setting())


SERVER = Server(
    "ingress-nginx",
    "Serves on for `--shutdown-grace-period` (0 s), then finishes open requests. "
    "Its `/wait-shutdown` hook sends the signal and adds no delay.",
    Remedy("In place of a sleep, set `--shutdown-grace-period` of the controller."),
    drilled=None,
    programs=r"nginx-ingress-controller",
    images=r"ingress-nginx/controller(-chroot)?:.*",
    drains_at=("SIGTERM",),
    drain_limit=_drain_limit,
    set_delay="`--shutdown-grace-period={}`",
    delay=lambda container: last_seconds(list(container.flags(_DELAY))[:1]),
)
