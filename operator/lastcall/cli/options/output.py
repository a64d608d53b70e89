"""The -o option, and the exit code that goes with a result."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.report import FORMATS, renderer
from lastcall.report.text.terminal import Terminal

if TYPE_CHECKING:
    from lastcall.model.results import Result

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
STDOUT_NAMES = ("-", "/dev/stdout")

OutputOption = Annotated[
    list[str] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FORMAT[=FILE]",
        help=f"One of {', '.join(FORMATS)}. Default: text. Repeat with files to write several.",
    ),
]


class Outputs:
    """The -o options. They are checked before the work begins, so that a typo does not waste a drill."""

    def __init__(self, options: list[str] | None) -> None:
        self.files: dict[Path, str] = {}
        printed = []
        for option in options or []:
            name, has_file, file = option.partition("=")
            if name not in FORMATS:
                raise InputError(f"-o {option}: choose a format from {', '.join(FORMATS)}, as FORMAT[=FILE]")
            if not has_file or file in STDOUT_NAMES:
                printed.append(name)
                continue
            path = _writable(file, option)
            if path in self.files:
                raise InputError(f"-o names {file} twice")
            self.files[path] = name
        if len(printed) > 1:
            raise InputError(
                f"only one format fits on stdout: give the others a file, as -o {printed[1]}=FILE"
            )
        self.printed = printed[0] if printed else "text"

    def spare(self, *inputs: str | None) -> None:
        """Refuse to write a report over one of the run's input files."""
        for name in inputs:
            if name and Path(os.path.realpath(name)) in self.files:
                raise InputError(f"-o would overwrite {name}, which this run reads")

    def write(self, result: Result) -> None:
        self._write(lambda name: renderer(name).render, result)

    def write_comparison(self, before: Result, after: Result) -> None:
        for name in (self.printed, *self.files.values()):
            if not hasattr(renderer(name), "compare"):
                able = [name for name in FORMATS if hasattr(renderer(name), "compare")]
                raise InputError(
                    f"{name} can show only one result: to compare two, choose from {', '.join(able)}"
                )
        self._write(lambda name: renderer(name).compare, before, after)

    def finish(self, result: Result) -> NoReturn:
        self.write(result)
        raise typer.Exit(exit_code(result))

    def _write(self, function_of: Callable[[str], Callable[..., str]], *results: Result) -> None:
        # If one file cannot be written, still write the others: repeating a drill restarts pods again.
        failures = []
        for path, name in self.files.items():
            try:
                path.write_bytes(function_of(name)(*results).encode())
            except OSError as error:
                failures.append(f"cannot write {path}: {error.strerror}")
        terminal = [Terminal.of(sys.stdout)] if self.printed == "text" else []
        write_stdout(function_of(self.printed)(*results, *terminal))
        if failures:
            raise EnvironmentFailedError("; ".join(failures))


def exit_code(result: Result) -> int:
    if result.kind == "audit" and result.problems:
        return InputError.exit_code
    # A remote chart is named, but must not fail every run of a repository's gate.
    if result.kind == "audit" and result.not_checked and result.verdict == "inconclusive":
        return EXIT_CODES["pass"]
    return EXIT_CODES[result.verdict]


def write_stdout(text: str) -> None:
    """Write UTF-8. A reader that closes the pipe early, such as `head`, does not change the exit code."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        if not isinstance(error, BrokenPipeError):
            raise EnvironmentFailedError(f"cannot write to stdout: {error.strerror}") from error


def _writable(file: str, option: str) -> Path:
    """Check that the file can be written, without changing one that already exists."""
    if not file:
        raise InputError(f"-o {option} names no file")
    path = Path(os.path.expanduser(file))  # noqa: PTH111 - Path's own raises for an unknown user.
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            return path  # Opening and closing a named pipe would end its reader.
        path = Path(os.path.realpath(path))
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
    return path
