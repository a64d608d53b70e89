from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.audit.timing import workers
from lastcall.objects.containers.container import Container
from lastcall.objects.workload import Workload
from lastcall.servers import Server, recognise
from lastcall.servers.catalog import by_program
from lastcall.servers.inits import rewrites_signal
from lastcall.servers.server import USUAL_DRAIN_SECONDS


@rule("Shutdown", "warning")
def drain_disabled(workload: Workload) -> Iterator[Problem | Doubt]:
    """A stop signal or a setting keeps a server from finishing its requests, or a worker its jobs.

    nginx, php-fpm, Apache and HAProxy finish open requests only on a particular signal, which their
    official images set as STOPSIGNAL. An image built on one of them inherits that signal, even if it runs
    another server. A drain limit of 0, the default of php-fpm and Quarkus, cuts requests too. So does
    Spring Boot's `server.shutdown=immediate`, its default before 3.4.

    Celery and Dramatiq lose their running jobs under an init that signals the whole process group, as
    dumb-init and `tini -g` do. Laravel's workers need `queue:work` and PHP's pcntl extension.

    A preStop hook that sends such a server another signal, or any server SIGKILL, has the same effect.

    Set the signal or the setting that the finding names. A sleep does not replace it: kept-alive
    connections and long requests outlast the sleep.

    The signal is known from `lifecycle.stopSignal`, a Dockerfile, the registry or the name of an official
    image. Settings are read from flags, variables, mounted ConfigMaps and files that a Dockerfile copies.
    """
    for container in workload.containers if workload.routes else workers(workload):
        server = recognise(container)
        if not workload.routes and server and not server.runs_jobs:
            continue
        if workload.routes and container not in workload.serving and not (server and container.is_main):
            continue
        if wrong := (_hook_signal if container.hook.stops_server else _signal)(container, server):
            yield wrong
        report = server and _setting(container, server)
        if isinstance(report, Problem) or (report and not workload.passed_drill):
            yield report


def _hook_signal(container: Container, server: Server | None) -> Problem | Doubt | None:
    """A hook that signals the server comes before the kubelet's signal, and takes its place."""
    hook = container.hook
    if hook.signal == "SIGKILL":
        if not hook.exact:
            return Doubt("a preStop hook sends SIGKILL; a drill shows whether that cuts any work short")
        effect, fix = "which no server can handle. Its work is cut short", "Remove that command."
    elif server and hook.exact and hook.signal and not _may_drain(container, server, hook.signal):
        effect, fix = _only_at(server), f"Make the hook send {server.drains_at[0]}."
    else:
        return None
    message = f"The preStop hook sends {hook.signal}, {effect}."
    return Problem(container.hook_place, message, fix, container=container.name)


def _may_drain(container: Container, server: Server, signal: str | None) -> bool:
    # A script or `dumb-init --rewrite` may send the server another signal.
    unsure = not server.drains_at or by_program(container) is not server or rewrites_signal(container)
    return unsure or signal in server.drains_at


def _only_at(server: Server) -> str:
    return f"but {server.name} finishes its {server.work} only at {' or '.join(server.drains_at)}"


def _signal(container: Container, server: Server | None) -> Problem | None:
    signal, launch = container.stop_signal, container.launch
    if signal is None:
        return None
    if signal.text == "SIGKILL":
        message = f"{signal.name} is SIGKILL, which no server can handle. Its work is cut short."
        return Problem(signal.place, message, "Remove it.", container=container.name)
    if not server or not container.hook.exact or _may_drain(container, server, signal.text):
        return None
    wanted = server.drains_at[0]
    written = signal.place.line or signal.name != "STOPSIGNAL"
    origin = f"set by {signal.name}" if written else "its image's default"
    return Problem(
        signal.place if written else launch.command[0].place,
        f"The stop signal is {signal.text} ({origin}), {_only_at(server)}.",
        f"Set `STOPSIGNAL {wanted}` in the image's Dockerfile."
        if signal.name == "STOPSIGNAL"
        else f"Set it to {wanted}.",
        container=container.name,
    )


def _setting(container: Container, server: Server) -> Problem | Doubt | None:
    if (obstacle := server.obstacle(container)) and obstacle.certain:
        message = f"{obstacle.what}, so {server.name} cuts its {server.work} at the stop signal."
        return Problem(obstacle.place, message, obstacle.fix, container=container.name)
    limit = server.drain_limit(container)
    if limit and limit.default and limit.value is None:
        return Doubt(
            f"whether {limit.name} is set in {container.name} is unknown; {server.name} needs it to drain"
        )
    if not limit or limit.value != 0:
        return Doubt(f"{obstacle.what} is unknown") if obstacle else None
    return Problem(
        limit.place,
        f"{limit.name} is {'not set' if limit.default else 0}, so {server.name} cuts its {server.work} "
        "at the stop signal.",
        f"Set {server.set_drain_limit.format(USUAL_DRAIN_SECONDS)}, or as long as the slowest of them takes.",
        container=container.name,
    )
