"""Programs that start another program, and what each does with a stop signal."""

import re
from typing import Literal, NamedTuple

from lastcall.objects.containers.shell import basename
from lastcall.objects.fields.patterns import alternatives, matched_alternative


class Launcher(NamedTuple):
    start: str
    """A pattern for its program and subcommand."""
    valued: str = ""
    """Its options that take the next word as their value."""
    operands: int = 0
    """How many words come between its options and the command."""
    effect: Literal["passes", "init"] = "passes"
    """It becomes the command or hands the signal to it. An init also makes the command PID 2."""


_LAUNCHERS = (
    Launcher(r"tini(-static)?(-\w+)?|docker-init", "-p -e", effect="init"),
    Launcher(r"dumb-init", "-r --rewrite", effect="init"),
    Launcher(r"catatonit|pid1|tinit", effect="init"),
    Launcher(r"exec|command|nohup|busybox|authbind|ddtrace-run|with-contenv"),
    Launcher(r"env", "-u --unset -C --chdir"),
    Launcher(r"nice|ionice|stdbuf", "-n -c -i -o -e"),
    Launcher(r"gosu|su-exec|setuidgid|s6-setuidgid|envdir|chroot|taskset", operands=1),
    Launcher(r"chpst|setpriv|sudo", "-u -U -g -e --user --reuid --regid --groups --inh-caps"),
    Launcher(r"dockerize", "-wait -timeout -template -stdout -stderr -wait-retry-interval", effect="init"),
    Launcher(r"bundler? exec|(poetry|pipenv|rye) run|newrelic-admin run-program"),
    Launcher(
        r"(uv|pdm) run", "--with --project --directory --python -p --env-file --extra --group --package"
    ),
    Launcher(r"(python|pypy)[\d.]*( -[uOBEIsS]+)* -m"),
    Launcher(r"opentelemetry-instrument"),
)
# These take the command after `--`, whatever comes before.
_BEFORE_DASHES = re.compile(
    r"(wait-for(-it)?(\.sh)?|chamber exec|(doppler|op|infisical|dotenvx|bws) run|berglas exec|aws-vault exec"
    r"|opentelemetry-instrument|vault-env) "
)
# These stay as the server's parent, and either end at the signal without waiting or do not pass it on.
_RUNNERS = re.compile(
    r"(npm|npx|yarn|yarnpkg|pnpm|pnpx|corepack|nodemon|lerna|go run|conda run|su|runuser"
    r"|composer|mvnw?|gradlew?|php artisan serve|apache2ctl)(?= |$)"
)
# What these do depends on their version, or on a configuration that is not read.
_MANAGERS = re.compile(
    r"(supervisord|runsvdir|runit|s6-svscan|my_init|init|circusd|honcho|foreman|goreman|overmind|hivemind"
    r"|pm2(-runtime|-docker)?|forever|concurrently|turbo|nx|make|just|task|rake|deno task|hatch run|pixi run"
    r"|(micro)?mamba run|dotnet (run|watch)|bun (start|run (?!\S+\.[cm]?[jt]sx?\b)\S+))(?= |$)"
)
_ANY = alternatives(f"(?:{each.start}) " for each in _LAUNCHERS)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def _line(argv: list[str]) -> str:
    return " ".join((basename(argv[0]), *argv[1:6]))


def launched(argv: list[str]) -> tuple[int, bool] | None:
    """Where the command starts that a launcher runs, and whether the launcher is an init."""
    line = _line(argv)
    if "--" in argv[:-1] and _BEFORE_DASHES.match(line):
        return argv.index("--") + 1, False
    if not (found := _ANY.match(line)):
        return None
    launcher = _LAUNCHERS[matched_alternative(found)]
    index, operands = found[0].count(" "), launcher.operands
    while index < len(argv):
        word = argv[index]
        if word.startswith("-") or _ASSIGNMENT.match(word):
            index += 2 if word in launcher.valued.split() else 1
        elif operands:
            index, operands = index + 1, operands - 1
        else:
            return index, launcher.effect == "init"
    return None


def package_runner(argv: list[str]) -> str | None:
    """The name of a program that keeps the stop signal from the server, or ends the container under it."""
    return found[0] if (found := _RUNNERS.match(_line(argv))) else None


def process_manager(argv: list[str]) -> str | None:
    """The name of a program that may or may not stop its children gracefully."""
    return found[0] if (found := _MANAGERS.match(_line(argv))) else None
