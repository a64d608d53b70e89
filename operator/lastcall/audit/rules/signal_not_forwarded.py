import re
from collections.abc import Iterator

from lastcall.audit.exec_fix import exec_edits
from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.objects.containers.container import Container
from lastcall.objects.containers.launch import Script
from lastcall.objects.containers.launchers import package_runner, process_manager
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload
from lastcall.servers import SERVERS, recognise, recognise_worker

# These handle SIGTERM, as PID 1 too, so `exec` can only help them.
_HANDLE_THEIR_SIGNAL = re.compile(r"uvicorn|gunicorn|hypercorn|puma|java|dotnet")
# A script that ends with one of these has no work to finish.
_IDLE = ("sleep", "tail", "cat", "read", "pause")


@rule("Shutdown", "warning")
def signal_not_forwarded(workload: Workload) -> Iterator[Problem | Doubt]:
    """A shell or package runner stands between the stop signal and the server.

    The signal goes to the container's first process only. A shell does not pass it on, so the server or
    worker runs until it is killed. Under an init such as tini or dumb-init the shell dies of the signal,
    which ends the container at once. `npm`, `yarn`, `go run`, `su` and others fail in the same ways, some
    only in certain versions. `uv run`, `poetry run` and `bundle exec` are safe.

    Start the server with `exec`, or make it the container's command. A `trap` helps only if the server
    runs in the background and the script waits for it.

    bash and BusyBox usually `exec` the last command of `sh -c` by themselves, so with them this is at most
    `info`. Debian's `sh` does not, nor does BusyBox if the script ends with a line break. ENTRYPOINT, CMD
    and start scripts are read from [Dockerfiles](audit.md#images) and mounted ConfigMaps.
    """
    for container in workload.containers:
        matters = container in workload.serving or (container.is_main and not container.native)
        hook = container.hook
        bypassed = hook.stops_server and not hook.signals_pid_1 and hook.signal != "SIGKILL"
        if matters and not bypassed and (report := _report(workload, container)):
            yield report


def _report(workload: Workload, container: Container) -> Problem | Doubt | None:
    launch, name = container.launch, container.name
    if not launch.command or (launch.program in _IDLE and container not in workload.serving):
        return None
    if runner := package_runner(launch.argv):
        subject = _subject(workload)
        example = ", as in `node server.js`" if recognise(container) is SERVERS["Node"] else ""
        return Problem(
            launch.command[0].place,
            f"`{runner}` gets the stop signal, and may neither pass it on nor wait for the {subject}.",
            f"Run the {subject} itself{example}.",
            container=name,
        )
    problems = filter(None, (_shell_stays(workload, container, script) for script in launch.scripts))
    if problem := min(problems, key=lambda each: each.severity == "info", default=None):
        return problem
    if launch.unread:
        return Doubt(f"whether the start script of {name} passes the stop signal on is unknown")
    if manager := process_manager(launch.argv):
        return Doubt(f"whether {manager} lets the programs in {name} finish their work is unknown")
    return None


def _subject(workload: Workload) -> str:
    return "server" if workload.services else "program"


def _shell_stays(workload: Workload, container: Container, script: Script) -> Problem | None:
    last, subject = script.last, _subject(workload)
    # A loop of short commands, as many a sidecar has, is no program that could drain.
    if not last.certain and container not in workload.serving and not script.file:
        return None
    simple = script.could_exec and last is script.commands[-1]
    replaced = simple and _replaces_itself(container, script)
    if replaced and len(script.commands) == 1:
        return None
    unless = "" if script.file else ", unless it execs its last command,"
    what = (
        f"dies of it, which ends the container while the {subject} is still at work."
        if script.under_init
        else f"does not pass it on. The {subject} is then killed at the end of the grace period."
    )
    in_image = script.place.path[-1:] == ("image",)
    fix = f"Start the {subject} with `exec`, as the script's last command."
    if in_image and not script.file:
        fix = f"Start the {subject} with `exec` in the image's ENTRYPOINT or CMD, or leave the shell out."
    worker = _drains_jobs(container)
    editable = workload.owns(container) and (
        worker or _HANDLE_THEIR_SIGNAL.fullmatch(container.launch.program)
    )
    serves = container in workload.stopped_first
    if serves and container.hook.kind == "none":
        fix += " Add a preStop sleep too, because the server will then stop while requests still arrive."
    return Problem(
        script.place,
        f"{script.file.name if script.file else script.interpreter} gets the stop signal and{unless} {what}",
        fix,
        "info" if replaced or not container.hook.exact else None,
        container.name,
        exec_edits(container) if editable else (),
        # A server that begins to get its signal needs a hook first, or it refuses what it used to serve.
        safe=container.hook.seconds >= routing_lag(workload, container).seconds if serves else worker,
    )


def _drains_jobs(container: Container) -> bool:
    """Whether it is a worker that finishes its jobs once the stop signal reaches it."""
    worker = recognise_worker(container)
    return bool(worker and not worker.obstacle(container) and not worker.remedy_for(container).stop_signal)


def _replaces_itself(container: Container, script: Script) -> bool:
    """Whether the shell becomes its last command without being told to."""
    if script.file or script.text.rstrip().rpartition("\n")[2].lstrip().startswith("#"):
        return False
    program = container.image_config.sh if script.interpreter == "sh" else script.interpreter
    if program == "ash":
        return not script.text.rstrip(" \t").endswith("\n")
    return program in ("bash", "zsh") and not script.last.redirected
