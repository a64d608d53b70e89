"""`lastcall drill`."""

from dataclasses import fields
from functools import partial
from typing import Annotated, get_args

import typer

from lastcall.cli import cluster_options, drill_cluster, drill_local, request_options
from lastcall.cli.confirmation import plan_printer
from lastcall.cli.drill_cluster import TARGETS, WorkloadFlags
from lastcall.cli.drill_local import LocalFlags
from lastcall.cli.drilling import ClusterFlags, drill_with_display
from lastcall.cli.interrupt import run_interruptible
from lastcall.cli.options import option, with_groups
from lastcall.cli.output import OutputOption, Outputs
from lastcall.cli.request_options import LoadFlags, PathOption
from lastcall.cli.validation import validated
from lastcall.drill.engine import Hooks
from lastcall.model.drill import DemoFault
from lastcall.model.errors import InputError
from lastcall.model.options import DrillOptions

# The demo is drilled in one way, so that its results mean the same everywhere.
NOT_FOR_DEMO = {
    "https",
    "server_name",
    "no_load",
    *(field.name for field in fields(LocalFlags) + fields(WorkloadFlags)),
}
FOR_LOAD = {"rate", "max_dropped", "keep_going", "url", "skip_route", "runners", "routing_lag"}


@with_groups
def command(
    invocation: typer.Context,
    *,
    target: Annotated[
        list[str], typer.Argument(metavar="TARGET", help=f"{TARGETS}. With --local: -- COMMAND...")
    ],
    rate: Annotated[float, option(metavar="N", text="Requests per second, over all routes and lanes.")] = 100,
    max_dropped: Annotated[int, option(metavar="N", text="Drops that still pass.")] = 0,
    repeat: Annotated[int, option(metavar="N", text="Rounds, under one unbroken load.")] = 1,
    baseline: Annotated[float, option(metavar="SECONDS", text="Load before the first round.")] = 2,
    max_seconds: Annotated[
        float, option(metavar="SECONDS", text="Give up, as inconclusive, after this long.")
    ] = 900,
    keep_going: Annotated[
        bool, option("--keep-going", text="Do not stop early when errors are heavy and lasting.")
    ] = False,
    no_load: Annotated[
        bool, option("--no-load", text="Send no requests: judge only how the pods stop.")
    ] = False,
    dry_run: Annotated[bool, option("--dry-run", text="Check, print the plan, and change nothing.")] = False,
    fault: Annotated[
        DemoFault | None, option(metavar="NAME", text=f"For the demo: {', '.join(get_args(DemoFault))}.")
    ] = None,
    output: OutputOption = None,
    path: PathOption = None,
    load: LoadFlags,
    https: Annotated[
        bool | None,
        option("--https/--http", text="Default: as the Service port says.", panel=request_options.PANEL),
    ] = None,
    server_name: Annotated[
        str | None,
        option(
            metavar="HOST",
            text="The name in the pods' certificate, and their Host header.",
            panel=request_options.PANEL,
        ),
    ] = None,
    cluster: ClusterFlags,
    workload: WorkloadFlags,
    local: Annotated[
        bool,
        option(
            "--local", text="Drill a command here; its port is in $PORT and {port}.", panel=drill_local.PANEL
        ),
    ] = False,
    processes: LocalFlags,
) -> None:
    """Roll a service out under load, count what it drops, and name the cause."""
    outputs = Outputs(output)
    demo = (fault or "none") if target == ["demo"] else None
    _refuse_misplaced(invocation, local=local, demo=bool(demo))
    path = workload.url_path if path is None else path
    options = validated(
        DrillOptions,
        request=load.request(path),
        rate=rate,
        lanes=load.parsed_lanes(),
        max_dropped=max_dropped,
        repeat=repeat,
        baseline_seconds=baseline,
        max_seconds=max_seconds,
        keep_going=keep_going,
    )
    if local:
        stage = (
            drill_local.demo_stage(demo)
            if demo
            else processes.stage(target, https, server_name, load=not no_load)
        )
        confirm = plan_printer(None, options, own_demo=False) if dry_run else Hooks.confirm
        outputs.finish(
            run_interruptible(lambda interrupt: drill_with_display(stage, options, interrupt, confirm))
        )
    stager = (
        partial(drill_cluster.demo_stage, demo)
        if demo
        else workload.stager(target, https, server_name, load.given(path), load=not no_load)
    )
    outputs.finish(cluster.drill(stager, options, own_demo=bool(demo), dry_run=dry_run))


def _refuse_misplaced(invocation: typer.Context, *, local: bool, demo: bool) -> None:
    """An option that would be ignored is an error: its user believes that it was tested."""
    for parameter in invocation.command.params:
        name, panel = parameter.name or "", getattr(parameter, "rich_help_panel", None)
        source = invocation.get_parameter_source(name)
        if not source or source.name != "COMMANDLINE" or name == "yes":
            continue
        if panel == (cluster_options.PANEL if local else drill_local.PANEL):
            raise InputError(f"{parameter.opts[0]} {'does not go with' if local else 'needs'} --local")
        if demo and name in NOT_FOR_DEMO:
            raise InputError(f"{parameter.opts[0]} does not apply to the demo")
        if invocation.params["no_load"] and (name in FOR_LOAD or panel == request_options.PANEL):
            raise InputError(f"{parameter.opts[0]} does not go with --no-load")
        if name == "output" and invocation.params["dry_run"]:
            raise InputError("--dry-run prints a plan and gives no result, so it does not go with -o")
        if name == "fault" and not demo:
            raise InputError("--fault applies only to the demo")
