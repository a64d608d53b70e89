"""`lastcall fix`"""

import sys
from typing import Annotated

import typer

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.cli import manifest_options
from lastcall.cli.output import write_stdout
from lastcall.files.fixing import fix
from lastcall.files.manifests import load, read_files
from lastcall.files.rewrite import diff, replace_file
from lastcall.files.sources import STDIN
from lastcall.model.errors import InputError
from lastcall.model.plural import count
from lastcall.model.policy import Policy
from lastcall.objects.inventory import Entry
from lastcall.report.text.audit import describe_problem
from lastcall.report.text.terminal import Terminal
from lastcall.report.words import as_python, printable, printable_lines, without_commands

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    write: Annotated[bool, typer.Option("--write", help="Change the files.")] = False,
    profile: manifest_options.ProfileOption = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The namespace of objects that name none.")
    ] = None,
    kube_version: manifest_options.KubeVersionOption = None,
) -> None:
    """Print, as a diff, the fixes that are safe without knowing the application."""
    if write and STDIN in paths:
        raise InputError("--write needs files, not standard input")
    manifest_options.pause_garbage_collection()
    profiles, version = manifest_options.GivenProfiles(profile), manifest_options.kube_version(kube_version)
    sources, problems = read_files(paths)
    manifests = load(sources, namespace, version)
    problems += manifests.problems
    if not problems and not manifests.workloads():
        raise InputError(manifest_options.NO_WORKLOAD)

    def policies(entry: Entry) -> list[Policy]:
        selected = profiles.selecting(manifests.inventory, entry)
        return [each.policy for each in selected] or [DEFAULT_POLICY]

    fixed = fix(manifests, policies)
    changed = [(old, new) for old, new in zip(sources, fixed.sources, strict=True) if old is not new]
    for before, after in changed:
        _print_diff(list(diff(before, after)))
        if write:
            replace_file(before, after)
    notes = [f"error: {describe_problem(problem)}" for problem in problems]
    notes += (f"not fixed: {reason}" for reason in (*fixed.left, *manifests.passed_over, *profiles.unused))
    notes.append(_tally(fixed.made, len(changed), write))
    print(without_commands("\n".join(map(printable, notes)), as_python), file=sys.stderr)
    raise typer.Exit(InputError.exit_code if problems else 0)


def _print_diff(lines: list[str]) -> None:
    """A pipe gets it exactly, so that it can be applied."""
    if sys.stdout.isatty():
        paint = Terminal.of(sys.stdout).paint
        lines = [
            paint(printable_lines(line.rstrip("\r\n")), _STYLES.get(line[0], "")) + "\n" for line in lines
        ]
    write_stdout(without_commands("".join(lines), as_python))


def _tally(made: int, files: int, written: bool) -> str:
    if not files:
        return "Nothing to change. `lastcall audit` shows what needs a person."
    amount = f"{count(made, 'finding')} in {count(files, 'file')}"
    return f"Fixed {amount}. A drill shows whether that is enough." if written else f"--write fixes {amount}."
