"""What an init such as tini or dumb-init does to the stop signal on its way."""

import re

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.shell import basename
from lastcall.servers.server import Obstacle


def _has_flag(container: Container, flag: str) -> bool:
    return any(re.fullmatch(flag, word.text) for word in container.launch.init[1:])


def rewrites_signal(container: Container) -> bool:
    return _has_flag(container, r"-r.*|--rewrite.*")


def group_signal(container: Container) -> Obstacle | None:
    """An init that signals the whole process group, and so the processes that run the jobs."""
    # Pools ignore SIGINT, since a terminal sends Ctrl+C to the whole group too.
    if not container.launch.init or (container.stop_signal and container.stop_signal.text == "SIGINT"):
        return None
    (path, place), environment = container.launch.init[0], container.environment
    program = basename(path)
    what = f"{program} signals the whole process group, the pool's processes included"
    if program == "dumb-init":
        switch = "DUMB_INIT_SETSID"
        if environment.value(switch) == "0" or _has_flag(container, r"-v*cv*|--single-child"):
            return None
        fix = f"Set `{switch}=0`, or start dumb-init with `--single-child`."
        return Obstacle(place, what, fix, {switch: "0"})
    if _has_flag(container, r"-[svw]*g[svw]*"):
        return Obstacle(place, what, f"Start {program} without `-g`.")
    # tini looks only at whether it is set.
    if program.startswith(("tini", "docker-init")) and (
        grouped := container.variable("TINI_KILL_PROCESS_GROUP")
    ):
        return Obstacle(grouped.place, what, f"Remove {grouped.name}.")
    return None
