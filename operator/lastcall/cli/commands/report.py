"""`lastcall report`."""

from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.cli.options import cluster as cluster_options
from lastcall.cli.options.output import OutputOption, Outputs, exit_code
from lastcall.model.errors import InputError

if TYPE_CHECKING:
    from lastcall.model.results import Result


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="RESULT", help="A file saved with -o json, a ResilienceDrill's file, or - for stdin."
        ),
    ],
    later: Annotated[
        str | None,
        typer.Argument(
            metavar="[LATER]", help="A second result, to compare with the first. It gives the exit code."
        ),
    ] = None,
    output: OutputOption = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Show only this team's part of an audit made with --team-label."),
    ] = None,
    cluster: Annotated[
        bool,
        typer.Option(
            "--cluster",
            help="The arguments name finished ResilienceDrills in the cluster.",
            rich_help_panel=cluster_options.PANEL,
        ),
    ] = False,
    namespace: cluster_options.Namespace = None,
    context: cluster_options.Context = None,
    kubeconfig: cluster_options.Kubeconfig = None,
) -> None:
    """Show a saved result in any format, or compare two. The exit code is that of the saved run."""
    outputs = Outputs(output)
    names = [source] if later is None else [source, later]
    if cluster:
        results = _from_cluster(names, namespace, context, kubeconfig)
    elif namespace or context or kubeconfig:
        raise InputError("to read a ResilienceDrill from the cluster, add --cluster")
    else:
        outputs.spare(*names)
        results = _from_files(names)
    if team is not None:
        results = _only_team(results, team)
    try:
        _show(results, outputs)
    except OverflowError:
        raise InputError("the result holds a time or a number that is out of range") from None


def _show(results: list[Result], outputs: Outputs) -> None:
    if len(results) == 1:
        outputs.finish(results[0])
    before, after = results
    outputs.write_comparison(before, after)
    raise typer.Exit(exit_code(after))


def _only_team(results: list[Result], team: str) -> list[Result]:
    from lastcall.report.teams import only_team, team_in_both

    if other := next((result for result in results if result.kind != "audit"), None):
        raise InputError(f"--team needs an audit, and this is a {other.kind} result")
    first, *later = (result for result in results if result.kind == "audit")
    return [*team_in_both(first, later[0], team)] if later else [only_team(first, team)]


def _from_files(names: list[str]) -> list[Result]:
    from lastcall.report.saved import load_result

    return [load_result(name) for name in names]


def _from_cluster(
    names: list[str], namespace: str | None, context: str | None, kubeconfig: str | None
) -> list[Result]:
    import asyncio

    from lastcall.kube.client import ApiError, Kube, connect
    from lastcall.kube.resources import DRILLS
    from lastcall.report.saved import read_result

    async def fetch(kube: Kube, name: str) -> Result:
        where = namespace or kube.namespace
        try:
            # `kubectl get -o name` puts the kind before the name.
            return read_result(await kube.get(DRILLS, where, name.rpartition("/")[2]), name)
        except ApiError as error:
            if error.status != 404:
                raise
            raise InputError(
                f"context {kube.context} has no ResilienceDrill {name} in namespace {where}"
            ) from error

    async def fetch_all() -> list[Result]:
        async with connect(kubeconfig, context) as kube:
            return [await fetch(kube, name) for name in names]

    return asyncio.run(fetch_all())
