import re

from lastcall.objects.containers.container import Container
from lastcall.servers.config_files import flag_limit
from lastcall.servers.inits import group_signal
from lastcall.servers.server import Obstacle, Remedy, Server

_POOL = re.compile("-P|--pool")


def _obstacle(container: Container) -> Obstacle | None:
    if (remap := container.variable("REMAP_SIGTERM")) and remap.text == "SIGQUIT":
        return Obstacle(
            remap.place,
            "REMAP_SIGTERM asks for a cold shutdown",
            "Remove it, unless every task has `acks_late` and may run twice.",
        )
    # The processes of the default pool die of SIGTERM. The other pools are one process.
    pool = next(container.flags(_POOL), None)
    return group_signal(container) if not pool or pool.text in ("prefork", "processes") else None


SERVER = Server(
    "Celery",
    "Finishes running jobs, however long. SIGQUIT cuts them, as does SIGTERM to its pool.",
    Remedy(
        "Let SIGTERM reach only Celery's main process, and make the grace period outlast the longest job."
    ),
    drilled="5.7",
    runs_jobs=True,
    commands=r"(airflow )?celery( \S+)*(?<! -A)(?<! --app) worker",
    drains_at=("SIGTERM", "SIGINT"),
    obstacle=_obstacle,
    job_limit=lambda container: flag_limit(container, "--time-limit", "--soft-time-limit"),
)
