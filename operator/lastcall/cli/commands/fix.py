"""`lastcall fix`"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, NoReturn

import typer

from lastcall.audit.profiles import policies_of
from lastcall.cli.options import manifests as manifest_options
from lastcall.cli.options.declare import with_groups
from lastcall.cli.options.output import write_stdout
from lastcall.files.edit.fixing import Fixed, fix
from lastcall.files.edit.rewrite import diff, replace_files
from lastcall.files.edit.surroundings import with_surroundings
from lastcall.files.read.documents import STDIN
from lastcall.files.read.written import RenderOptions
from lastcall.model.errors import InputError
from lastcall.model.plural import count
from lastcall.model.policy import Policy
from lastcall.objects.inventory.index import Entry, Inventory
from lastcall.report.text.audit import describe_problem
from lastcall.report.text.terminal import Terminal
from lastcall.report.words import as_python, printable, printable_lines, without_commands

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@with_groups
def command(
    render: manifest_options.RenderFlags,
    images: manifest_options.ImageFlags,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, charts or overlays.")
    ],
    write: Annotated[bool, typer.Option("--write", help="Change the files.")] = False,
    proof: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PROOF.json",
            help="Make the patch that `prove -o json` saved, in place of the safe fixes.",
        ),
    ] = None,
    profile: manifest_options.ProfileOption = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", metavar="NAME", help="The namespace for objects that have none."),
    ] = None,
    kube_version: manifest_options.KubeVersionOption = None,
) -> None:
    """Print, as a diff, the fixes that are safe without knowing the application."""
    if write and STDIN in paths:
        raise InputError("--write needs files, not standard input")
    if proof is not None:
        if profile:
            raise InputError("--from makes a patch that is already proven, so it takes no --profile")
        _from_proof(proof, paths, render.options(namespace, kube_version), images, write)
    manifest_options.pause_garbage_collection()
    profiles = manifest_options.GivenProfiles(profile)
    manifests = manifest_options.read_manifests(paths, render.options(namespace, kube_version), images)
    if not manifests.problems and not manifests.not_checked and not manifests.workloads():
        raise InputError(manifest_options.NO_WORKLOAD)

    def policies(inventory: Inventory, entry: Entry) -> list[Policy]:
        return policies_of(profiles.selecting(inventory, entry))

    fixed = fix(with_surroundings(manifests), policies)
    show_and_write(fixed, write)
    notes = [f"error: {describe_problem(problem)}" for problem in manifests.problems]
    notes += (f"not checked: {describe_problem(each)}" for each in manifests.not_checked)
    notes += (f"not checked: {reason}" for reason in profiles.unused)
    notes.append(_tally(fixed.made, len(fixed.files), write))
    _print_notes(map(printable, notes))
    raise typer.Exit(InputError.exit_code if manifests.problems or not manifests.workloads() else 0)


def _from_proof(
    file: str, paths: list[str], options: RenderOptions, images: manifest_options.ImageFlags, write: bool
) -> NoReturn:
    from lastcall.files.edit.proven import WorkloadFiles
    from lastcall.report.saved import load_result

    saved = load_result(file)
    if saved.kind != "prove" and saved.kind != "proofs":
        raise InputError(f"{file} is the result of {saved.kind}: --from takes that of prove")
    proofs = [saved] if saved.kind == "prove" else saved.proofs
    proven = [each for each in proofs if each.verdict == "pass"]
    if not proven:
        raise InputError(f"{file} has no proven patch: its verdict is {saved.verdict}")
    if not all(each.fingerprint for each in proven):
        raise InputError(f"{file} is too old to tell whether the workload has changed since: prove it again")
    options = replace(options, namespace=options.namespace or proven[0].target.namespace)
    files = WorkloadFiles(manifest_options.read_manifests(paths, options, images), ", ".join(paths))
    fixed = files.patched([each for each in proven if each.patch], strict=True)
    show_and_write(fixed, write)
    notes = [f"not fixed: {each.target} has no proven patch" for each in proofs if each.verdict != "pass"]
    amount = f"{count(fixed.made, 'proven change')} in {count(len(fixed.files), 'file')}"
    if fixed.files:
        notes.append(f"Made {amount}." if write else f"--write makes {amount}.")
    elif not fixed.left:
        notes.append("Nothing to change: the files have all that was proven.")
    _print_notes(map(printable, notes))
    raise typer.Exit(InputError.exit_code if fixed.left else 0)


def show_and_write(fixed: Fixed, write: bool) -> None:
    """The diff goes to stdout, and what is left to the user to stderr."""
    if write:
        replace_files(fixed.files)
    for before, after in fixed.files:
        _print_diff(list(diff(before, after)))
    _print_notes(f"not fixed: {printable_lines(str(each))}" for each in fixed.left)


def _print_notes(notes: Iterable[str]) -> None:
    sys.stderr.write(without_commands("".join(f"{note}\n" for note in notes), as_python))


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
        return "Nothing to change. `lastcall audit` shows what you must fix by hand."
    amount = f"{count(made, 'finding')} in {count(files, 'file')}"
    return f"Fixed {amount}. A drill shows whether that is enough." if written else f"--write fixes {amount}."
