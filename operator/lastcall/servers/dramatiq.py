import re

from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import milliseconds
from lastcall.objects.inventory.places import Setting
from lastcall.servers.inits import group_signal
from lastcall.servers.server import Remedy, Server

_TIMEOUT = re.compile("--worker-shutdown-timeout")


def _drain_limit(container: Container) -> Setting | None:
    return flag.setting(milliseconds) if (flag := next(container.flags(_TIMEOUT), None)) else None


SERVER = Server(
    "Dramatiq",
    "Finishes running jobs, within `--worker-shutdown-timeout` (10 min). A second signal cuts them.",
    Remedy(
        "Let SIGTERM reach only Dramatiq's main process, and make the grace period outlast the longest job."
    ),
    drilled="2.2",
    runs_jobs=True,
    commands=r"dramatiq(-gevent)?|(manage\.py|django-admin) rundramatiq",
    drains_at=("SIGTERM", "SIGINT"),
    # The main process passes the signal on, so the others get it twice, unless the two happen to merge.
    obstacle=group_signal,
    drain_limit=_drain_limit,
    set_drain_limit="`--worker-shutdown-timeout {}000`",
    drain_flags=lambda seconds: (_TIMEOUT.pattern, str(seconds * 1000)),
)
