"""The entry point."""

import gc
import sys
from importlib import import_module
from pathlib import Path

import typer

from lastcall.cli.options.declare import PlainCommand, PlainGroup
from lastcall.model.errors import LastcallError
from lastcall.report.words import as_python, printable_lines, without_commands

# Each is a module in commands/ with a function `command`, and optionally SETTINGS for typer.
COMMANDS = (
    "demo",
    "prove",
    "audit",
    "fix",
    "drill",
    "watch",
    "load",
    "breaker",
    "calibrate",
    "ci",
    "report",
    "explain",
    "operator",
)


def build_app(names: tuple[str, ...] = COMMANDS, listed: tuple[str, ...] = ()) -> typer.Typer:
    """The commands in `names` can be run. Those in `listed` only appear in the help, and are not imported."""
    app = typer.Typer(
        cls=PlainGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    for name in names:
        module = import_module(f"lastcall.cli.commands.{name}")
        app.command(name, cls=PlainCommand, **getattr(module, "SETTINGS", {}))(module.command)
    for name in listed:
        app.command(name, help=_description(name))(lambda: None)
    return app


def _description(command: str) -> str | None:
    import ast

    module = ast.parse((Path(__file__).with_name("commands") / f"{command}.py").read_bytes())
    functions = {each.name: each for each in module.body if isinstance(each, ast.FunctionDef)}
    return ast.get_docstring(functions["command"])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("lastcall"))
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Find out why a Kubernetes deploy drops requests.

    Exit codes: 0 passed, 1 failed, 2 wrong usage or input, 3 inconclusive or the environment failed.
    """


def main() -> None:
    # Only the command that is asked for is imported, so that none pays for another's libraries.
    first = "".join(sys.argv[1:2])
    only_lists = first not in COMMANDS and (first == "--help" or not set(sys.argv[1:]) & set(COMMANDS))
    needed = (first,) if first in COMMANDS else () if only_lists else COMMANDS
    # Imports make many objects and no garbage, so collecting meanwhile would only slow the start.
    gc.disable()
    app = build_app(needed, COMMANDS if only_lists and first != "--version" else ())
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="lastcall")
    except LastcallError as error:
        text = "\n".join(filter(None, (str(error), error.output)))
        print("error:", without_commands(printable_lines(text), as_python), file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        # Otherwise Python would search all objects for garbage several times as it exits.
        gc.freeze()
