import re
from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.timing import routing_lag
from lastcall.objects import shell
from lastcall.objects.containers import Container
from lastcall.objects.fields import Path, dig
from lastcall.objects.workload import Workload

_PACKAGE_RUNNERS = ("npm", "yarn")
# These handle SIGTERM, as PID 1 too, so `exec` can only help them.
_KNOWN_SERVERS = re.compile(r"(\S*/)?(python[\d.]* -m )?(uvicorn|gunicorn|hypercorn|puma|java|dotnet) ")
_BUSYBOX_IMAGE = re.compile(r"alpine|busybox")


@rule("Shutdown", "warning", fields=("command", "args"))
def signal_not_forwarded(workload: Workload) -> Iterator[Problem | Doubt]:
    """A shell or package manager stands between the stop signal and the server.

    The signal goes to the container's first process only. A shell does not pass it on, so the server
    runs until it is killed, with its connections open. `npm` and `yarn` can exit, and so end the
    container, before the server has finished.

    Start the server with `exec`, or make it the container's command. A `trap` helps only if the server
    runs in the background and the script waits for it.

    Debian's `sh` stays even for a single command, and so does BusyBox if the script ends with a line
    break. Otherwise BusyBox and bash usually replace themselves with their last command, so there this
    is only advice. An image's own entrypoint cannot be seen.
    """
    for container in workload.serving:
        argv = container.argv
        # tini passes the signal to its child alone; with -g, or as dumb-init, it reaches the server.
        if argv and shell.basename(argv[0][0]).startswith("tini"):
            argv = argv[2:] if dig(argv, 1, 0) == "--" else argv[1:]
        if not argv or container.hook.stops_server:
            continue
        words = [word for word, _ in argv]
        program = shell.basename(words[0])
        if program in _PACKAGE_RUNNERS:
            yield _package_runner(container, program, argv[0][1])
        elif (index := shell.script_index(words)) is not None:
            yield from _script(workload, container, program, *argv[index])
        elif program in shell.SHELLS or program.endswith(".sh"):
            yield Doubt(f"whether the start script of {container.name} passes the stop signal on is unknown")


def _package_runner(container: Container, program: str, path: Path) -> Problem:
    return Problem(
        container.place.at(*path),
        f"{program} gets the stop signal and can end the container before the server has drained.",
        "Run the server itself, as in `node server.js`.",
        container=container.name,
    )


def _script(
    workload: Workload, container: Container, program: str, script: str, path: Path
) -> Iterator[Problem | Doubt]:
    commands = shell.parse(script)
    if not commands:
        yield Doubt(f"whether the script of {container.name} passes the stop signal on is unknown")
        return
    last = shell.Command(shell.without_assignments(commands[-1].words))
    words = last.words[1:] if last.program == "exec" else last.words
    if (runner := shell.Command(words).program) in _PACKAGE_RUNNERS:
        yield _package_runner(container, runner, path)
        return
    programs = {command.program for command in commands}
    # A trap runs only between commands or during `wait`, and so not while a server is in the foreground.
    trap_can_run = "trap" in programs and ("wait" in programs or not commands[-1].certain)
    if trap_can_run or any(map(_is_exec, commands)):
        return
    if last.program in (".", "source", "eval") or last.program.startswith("$"):
        yield Doubt(f"whether the script of {container.name} passes the stop signal on is unknown")
        return
    # With `exec`, a trap would never run.
    simple = commands[-1].certain and not commands[-1].detached and programs.isdisjoint(("trap", "wait"))
    replaced = simple and _replaces_itself(container, program, script, commands[-1])
    if replaced and len(commands) == 1:
        return
    editable = simple and last.words == commands[-1].words and workload.owns(container)
    yield Problem(
        container.place.at(*path),
        f"{program} gets the stop signal and, unless it replaces itself, does not pass it on. "
        "The server is then killed with its connections open.",
        "Start the server with `exec`, as the script's last command.",
        "info" if replaced or not container.hook.exact else None,
        container.name,
        _exec_edits(container, path, last) if editable else (),
        # A server that begins to get its signal needs a hook first, or it refuses what it used to serve.
        safe=container.hook.seconds >= routing_lag(workload, container).seconds,
    )


def _replaces_itself(container: Container, program: str, script: str, last: shell.Command) -> bool:
    """Whether the shell becomes its last command without being told to."""
    if script.rstrip().rpartition("\n")[2].lstrip().startswith("#"):
        return False
    if program == "ash" or (program == "sh" and _BUSYBOX_IMAGE.search(container.image)):
        return not script.rstrip(" \t").endswith("\n")
    return program in ("bash", "zsh") and not last.redirected


def _is_exec(command: shell.Command) -> bool:
    words = shell.without_assignments(command.words)
    return len(words) > 1 and words[0] == "exec" and not command.detached


def _exec_edits(container: Container, path: Path, last: shell.Command) -> tuple[Edit, ...]:
    field, index = path
    words = list(container.spec[str(field)])
    starts = list(re.finditer(rf"(?:^|[;&\n])\s*(?={re.escape(last.words[0])}\s)", words[int(index)]))
    if not starts or not _KNOWN_SERVERS.match(" ".join(last.words)):
        return ()
    script, position = starts[-1].string, starts[-1].end()
    words[int(index)] = f"{script[:position]}exec {script[position:]}"
    # The word may also stand in a string or a comment.
    changed = shell.parse(words[int(index)])
    return (Edit(container.place.at(field).path, words),) if changed and changed[-1].program == "exec" else ()
