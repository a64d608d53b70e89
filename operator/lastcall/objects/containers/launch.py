"""Follow a container's command through inits, wrappers and start scripts to the program that serves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from lastcall.objects.containers import shell
from lastcall.objects.containers.environment import Environment
from lastcall.objects.containers.files import ContainerFiles, File
from lastcall.objects.containers.launchers import launched
from lastcall.objects.inventory.places import Place

_MOST_STEPS = 20
_MOST_WORDS = 1000
_ALL_ARGUMENTS = ("$@", "${@}", "$*", "${*}")
_POSITIONAL = re.compile(r"\$([1-9])|\$\{([1-9])(?::?-[^}]{0,256})?\}")
# Commands that end at once, and so are not what a script is there to run.
_BRIEF = (
    "",
    "echo",
    "printf",
    "exit",
    "return",
    "true",
    "false",
    ":",
    "test",
    "set",
    "export",
    "cd",
    "shift",
    "rm",
)
# The scripts of official images, which end in `exec "$@"`.
_OFFICIAL_SCRIPTS = ("docker-php-entrypoint", "__cacert_entrypoint.sh")
# It ends in `exec java`.
_TOMCAT = "catalina.sh"


class Word(NamedTuple):
    text: str
    place: Place


class Script(NamedTuple):
    """A shell script that starts a command without `exec`."""

    interpreter: str
    text: str
    commands: tuple[shell.Command, ...]
    last: shell.Command
    """The command that it is there to run."""
    place: Place
    """That command's."""
    file: File | None
    """None for `sh -c`."""
    under_init: bool

    @property
    def could_exec(self) -> bool:
        """Whether `exec` before that command would make it the shell's process, and disarm no trap."""
        waits = any(command.program in ("trap", "wait") for command in self.commands)
        return self.last.certain and not (self.last.detached or self.last.in_subshell or waits)


@dataclass
class Launch:
    command: list[Word] = field(default_factory=list)
    """The last command that could be followed. Empty if it is in an image that was not read."""
    scripts: list[Script] = field(default_factory=list)
    """The shells that may stay between the container's first process and that command."""
    unread: str | None = None
    """The start script at which the trail ends, since it is missing or has several ways to end."""
    init: list[Word] = field(default_factory=list)
    """The init, such as tini, that it runs under, with the init's options."""

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.command]

    @property
    def program(self) -> str:
        return shell.basename(self.command[0].text) if self.command else ""


def follow(command: list[Word], files: ContainerFiles, environment: Environment) -> Launch:
    launch = Launch(command)
    for _ in range(_MOST_STEPS):
        if not launch.command or not (inner := _step(launch, files, environment)):
            break
        launch.command = inner
    return launch


def _step(launch: Launch, files: ContainerFiles, environment: Environment) -> list[Word] | None:
    """The command that the current one starts."""
    words, argv, program = launch.command, launch.argv, launch.program
    if found := launched(argv):
        launch.init = launch.init or (words[: found[0]] if found[1] else [])
        return words[found[0] :]
    if program in _OFFICIAL_SCRIPTS:
        return words[1:]
    if (index := shell.script_index(argv)) is not None:
        # The word after the script is its $0.
        return _Reader(launch, program, words[index], None, words[index + 2 :], environment).next_command()
    if (index := shell.operand_index(argv)) is not None:
        file, interpreter = files.read(argv[index]) or files.program(argv[index]), program
    else:
        index, file = 0, files.program(argv[0])
        interpreter = (file and shell.interpreter(file.text)) or ("sh" if program.endswith(".sh") else "")
    if file and interpreter in shell.SHELLS:
        script = Word(file.text, file.place)
        return _Reader(launch, interpreter, script, file, words[index + 1 :], environment).next_command()
    if not file and (program in shell.SHELLS or (program.endswith(".sh") and program != _TOMCAT)):
        launch.unread = shell.basename(argv[index])
    return None


@dataclass
class _Reader:
    """Finds the command that one script hands over to."""

    launch: Launch
    interpreter: str
    script: Word
    file: File | None
    arguments: list[Word]
    environment: Environment

    def next_command(self) -> list[Word] | None:
        commands = tuple(self._reachable(shell.parse(self.script.text) or ()))
        execs = list(filter(_is_exec, commands))
        ends = [
            each for each in commands if each.final and _program(each) not in _BRIEF and not _is_exec(each)
        ]
        if certain := next((each for each in execs if each.certain), None):
            return self._handed_over(execs[: execs.index(certain) + 1], commands)
        if _trap_can_run(commands):
            return None
        if execs and not ends:
            return self._handed_over(execs, commands)
        last = _main_command(commands, ends)
        if execs or last is None or self._is_opaque(last, commands):
            self.launch.unread = self.file.name if self.file else "script"
            return None
        self.launch.scripts.append(
            Script(
                self.interpreter,
                self.script.text,
                commands,
                last,
                self._place(last),
                self.file,
                bool(self.launch.init),
            )
        )
        return list(islice(self._words(last), _MOST_WORDS))

    def _handed_over(
        self, execs: list[shell.Command], commands: tuple[shell.Command, ...]
    ) -> list[Word] | None:
        """Where there are several, only `exec "$@"` tells which program runs."""
        passing = [each for each in execs if not set(each.words).isdisjoint(_ALL_ARGUMENTS)]
        if passing and any(each.words[:2] == ("set", "--") and each.certain for each in commands):
            return None
        chosen = passing[-1:] if passing and self.arguments else execs
        return (
            list(islice(self._words(chosen[0]), _MOST_WORDS))
            if len({each.words for each in chosen}) == 1
            else None
        )

    def _is_opaque(self, last: shell.Command, commands: tuple[shell.Command, ...]) -> bool:
        """Whether the command may be an `exec` in disguise: a variable, or a function from another file."""
        first = next(self._words(last), Word("$", self.script.place)).text
        sources = any(_program(each) in (".", "source") for each in commands)
        function = sources and re.fullmatch(r"\w+_\w+|main|run|start", first)
        return first in (".", "source", "eval") or first.startswith(("$", "`")) or bool(function)

    def _reachable(self, commands: tuple[shell.Command, ...]) -> Iterator[shell.Command]:
        """Without the branches of a `case` that its word, where that is known, does not take."""
        taken: dict[str, tuple[str, ...]] = {}
        for command in commands:
            subject, patterns = command.case or ("$", ())
            value = self._expand(subject)
            if subject not in taken and any(fnmatchcase(value, pattern) for pattern in patterns):
                taken[subject] = patterns
            if "$" in value or taken.get(subject) == patterns:
                yield command

    def _words(self, command: shell.Command) -> Iterator[Word]:
        place = self._place(command)
        for word in shell.without_assignments(command.words):
            if word in _ALL_ARGUMENTS:
                yield from self.arguments
            elif (text := self._expand(word)) != word:
                yield from (Word(part, place) for part in text.split())
            else:
                yield Word(word, place)

    def _expand(self, word: str) -> str:
        def argument(reference: re.Match[str]) -> str:
            index = int(reference[1] or reference[2]) - 1
            return self.arguments[index].text if index < len(self.arguments) else reference[0]

        return self.environment.expand_in_shell(_POSITIONAL.sub(argument, word))

    def _place(self, command: shell.Command) -> Place:
        return self.file.at_line(command.line) if self.file else self.script.place


def _program(command: shell.Command) -> str:
    return shell.Command(shell.without_assignments(command.words)).program


def _is_exec(command: shell.Command) -> bool:
    words = shell.without_assignments(command.words)
    return len(words) > 1 and words[0] == "exec" and not command.detached and not command.in_subshell


def _trap_can_run(commands: tuple[shell.Command, ...]) -> bool:
    """A trap runs only between commands or during `wait`, and so not while a server is in the foreground."""
    traps = any(each.program == "trap" and each.words[2:] != ("ERR",) for each in commands)
    return traps and (any(each.program == "wait" for each in commands) or not commands[-1].certain)


def _main_command(commands: tuple[shell.Command, ...], ends: list[shell.Command]) -> shell.Command | None:
    """The command that a script without `exec` is there to run."""
    lasting = ends or [each for each in commands if each.certain and _program(each) not in _BRIEF][-1:]
    # Of a pipeline, the first command is the one that serves, unless it only feeds the next.
    piped = (each for each in lasting if each.detached and _program(each) not in ("cat", "yes"))
    return next(piped, lasting[-1]) if lasting else None
