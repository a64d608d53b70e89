"""How long a preStop hook holds back the stop signal."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.containers import shell
from lastcall.objects.containers.environment import Environment
from lastcall.objects.containers.files import ContainerFiles, File
from lastcall.objects.fields.paths import dig, duration
from lastcall.objects.inventory.images import signal_name

_INSTANT = ("echo", "printf", "true", ":", "touch", "rm", "date", "set", "export", "cd", "mkdir", "exit")
_SIGNAL = r" -(?:s |-signal[ =])?(?:SIG)?(TERM|QUIT|INT|KILL|WINCH|USR1|15|9|3|2)\b"
_KILL = rf"(kill|pkill|killall)({_SIGNAL}| -[fx])* "
# The commands that stand for a signal.
_SENDS = {
    r"(nginx|openresty) .*-s quit": "SIGQUIT",
    r"(nginx|openresty) .*-s stop": "SIGTERM",
    r"(apachectl|apache2ctl|httpd) .*graceful-stop": "SIGWINCH",
    r"(apachectl|apache2ctl|httpd) .*stop": "SIGTERM",
}
_STOPS_SERVER = re.compile(
    "|".join((*_SENDS, rf"{_KILL}1$|wait-shutdown$|(caddy|catalina\.sh|pumactl) (.* )?stop"))
)
_STOPS_SOMETHING = re.compile(rf"{_KILL}[^-]")
# `sleep` refuses the `1m30s` and `500ms` that other programs take.
_SLEEP_TIME = re.compile(r"[\d.]+[smhd]?")
_INTERPRETED_SLEEP = re.compile(r"(?:import time; ?time\.sleep\(|start-sleep (?:-s\w* )?)([\d.]+)\)?", re.I)


class Hook(NamedTuple):
    kind: Literal["none", "sleep", "other"]
    seconds: float = 0
    """It leaves the server running for at least this long."""
    exact: bool = True
    """It does nothing that could take longer."""
    stops_server: bool = False
    """It signals the server itself, or may; `seconds` ends there."""
    outlives_server: bool = False
    """It goes on after that signal, so it is killed when the server ends."""
    only_sleeps: bool = False
    signal: str | None = None
    """The signal that it stops the server with. None if it uses a command of the server's own."""
    signals_pid_1: bool = False
    """That signal takes the way of the kubelet's, and so a shell keeps it from the server too."""

    @property
    def length(self) -> float | None:
        return self.seconds if self.exact or self.seconds else None

    @property
    def delay(self) -> float | None:
        """How long the server is left running, if that is known exactly."""
        return self.seconds if self.exact else None


def read_hook(
    container: KubeObject,
    environment: Environment,
    is_server: Callable[[str], bool] = lambda _: False,
    files: ContainerFiles | None = None,
) -> Hook:
    """`is_server` tells whether a program that the hook signals by name is the container's server."""
    hook = dig(container, "lifecycle", "preStop")
    if hook is None:
        return Hook("none")
    if len(hook) != 1:
        # The API server refuses it.
        return Hook("other", exact=False)
    if "sleep" in hook:
        return Hook("sleep", dig(hook, "sleep", "seconds") or 0)
    if "httpGet" in hook or "tcpSocket" in hook:
        # The API accepts a tcpSocket hook, and the kubelet fails it at once.
        return Hook("other", exact="tcpSocket" in hook)
    argv = dig(hook, "exec", "command")
    if not argv:
        return Hook("other", exact=False)
    # The kubelet expands no `$(NAME)` in a hook, so only a shell can read a variable.
    index = shell.script_index(argv)
    commands = (
        shell.parse(environment.expand_in_shell(argv[index])) if index else (shell.Command(tuple(argv)),)
    )
    if files and commands and len(commands) == 1 and (file := _script_file(commands[0], files)):
        commands = shell.parse(environment.expand_in_shell(file.text))
        return (
            _add_up(commands, is_server)._replace(only_sleeps=False)
            if commands
            else Hook("other", exact=False)
        )
    return Hook("other", exact=False) if commands is None else _add_up(commands, is_server)


def _script_file(command: shell.Command, files: ContainerFiles) -> File | None:
    """The shell script that a command runs, if it can be read."""
    if command.detached:
        return None
    if index := shell.operand_index(list(command.words)):
        return files.read(command.words[index])
    file = files.read(command.words[0]) if "/" in command.words[0] else None
    return file if file and shell.interpreter(file.text) in shell.SHELLS else None


def _add_up(commands: tuple[shell.Command, ...], is_server: Callable[[str], bool]) -> Hook:
    seconds, exact = 0.0, True
    for command in commands:
        words = command.words[1:] if command.program in ("exec", "busybox") else command.words
        plain = shell.Command(words)
        line = " ".join((plain.program, *words[1:]))
        signal, to_pid_1 = _signal_of(line), words[-1:] == ("1",)
        if signal == "SIGKILL" and to_pid_1:
            # The kernel drops a SIGKILL that a container sends to its own first process.
            continue
        if (known := _STOPS_SERVER.match(line)) or _STOPS_SOMETHING.match(line):
            surely = bool(known) or is_server(re.sub(r"^(\$\(|`)(pidof|pgrep) |[)`]$", "", words[-1]))
            exact = exact and command.certain and surely
            goes_on = command is not commands[-1]
            return Hook(
                "other",
                seconds,
                exact,
                stops_server=True,
                outlives_server=goes_on,
                signal=signal,
                signals_pid_1=to_pid_1,
            )
        taken = 0 if plain.program in _INSTANT else _sleep_seconds(plain)
        if taken is None or not command.certain or (taken and command.detached):
            exact = False
        else:
            seconds += taken
        exact = exact and not any("$(" in word or "`" in word for word in words)
        if plain.program == "exit":
            break
    only_sleeps = exact and seconds >= 1 and all(command.program == "sleep" for command in commands)
    return Hook("other", seconds, exact, only_sleeps=only_sleeps)


def _signal_of(line: str) -> str | None:
    if _STOPS_SOMETHING.match(line):
        return signal_name(named[1]) if (named := re.search(_SIGNAL, line)) else "SIGTERM"
    return next((signal for command, signal in _SENDS.items() if re.match(command, line)), None)


def _sleep_seconds(command: shell.Command) -> float | None:
    if command.program == "sleep":
        parts = [duration(word) if _SLEEP_TIME.fullmatch(word) else None for word in command.words[1:]]
        return None if None in parts else sum(filter(None, parts))
    if command.program.startswith(("python", "powershell", "pwsh")):
        return duration(found[1]) if (found := _INTERPRETED_SLEEP.fullmatch(command.words[-1])) else None
    return None
