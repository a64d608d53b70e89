"""`lastcall drill`."""

import asyncio
from dataclasses import fields, replace
from functools import partial
from typing import Annotated, get_args

import typer

from lastcall.cli.drilling import cluster as drill_cluster
from lastcall.cli.drilling import local as drill_local
from lastcall.cli.drilling.cluster import TARGETS, WorkloadFlags
from lastcall.cli.drilling.confirmation import Subject, plan_printer
from lastcall.cli.drilling.local import LocalFlags
from lastcall.cli.drilling.seal import SealFlags, ask_to_connect
from lastcall.cli.drilling.session import ClusterFlags, drill_with_display
from lastcall.cli.interrupt import run_interruptible
from lastcall.cli.options import cluster as cluster_options
from lastcall.cli.options import request as request_options
from lastcall.cli.options.declare import option, with_groups
from lastcall.cli.options.drill import DrillFlags, DryRun, TlsFlags
from lastcall.cli.options.jobs import Enqueue, JobFlags
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.cli.options.request import LoadFlags, PathOption
from lastcall.drill.engine import Hooks
from lastcall.model.drill import DemoFault
from lastcall.model.errors import InputError

# The demo is drilled in one way, so that its results mean the same everywhere.
NOT_FOR_DEMO = {
    "https",
    "server_name",
    "no_load",
    "enqueue",
    *(
        field.name
        for field in fields(LocalFlags) + fields(WorkloadFlags) + fields(SealFlags) + fields(JobFlags)
    ),
}
FOR_LOAD = {"rate", "max_dropped", "keep_going", "url", "skip_route", "runners", "routing_lag", "copy"}


@with_groups
def command(
    invocation: typer.Context,
    *,
    target: Annotated[
        list[str], typer.Argument(metavar="TARGET", help=f"{TARGETS}. With --local: -- COMMAND...")
    ],
    pace: DrillFlags,
    no_load: Annotated[
        bool, option("--no-load", text="Send no requests: judge only how the pods stop.")
    ] = False,
    dry_run: DryRun = False,
    fault: Annotated[
        DemoFault | None, option(metavar="NAME", text=f"For the demo: {', '.join(get_args(DemoFault))}.")
    ] = None,
    output: OutputOption = None,
    path: PathOption = None,
    load: LoadFlags,
    tls: TlsFlags,
    jobs: JobFlags,
    enqueue: Enqueue = None,
    cluster: ClusterFlags,
    workload: WorkloadFlags,
    seal: SealFlags,
    local: Annotated[
        bool,
        option(
            "--local",
            text="Drill a command on this machine; its port is in $PORT and {port}.",
            panel=drill_local.PANEL,
        ),
    ] = False,
    processes: LocalFlags,
) -> None:
    """Roll a service out under load, count what it drops, and name the cause."""
    outputs = Outputs(output)
    demo = (fault or "none") if target == ["demo"] else None
    _refuse_misplaced(invocation, local=local, demo=bool(demo))
    refuse_load_options(invocation)
    path = workload.url_path if path is None else path
    options = pace.options(load, path, jobs.options(enqueue))
    if local:
        no_load |= options.jobs.asked_for and not _load_options(invocation)
        stage = (
            drill_local.demo_stage(demo)
            if demo
            else processes.stage(target, tls.https, tls.server_name, load=not no_load)
        )
        confirm = plan_printer(None, options, subject="workload") if dry_run else Hooks.confirm
        outputs.finish(
            run_interruptible(lambda interrupt: drill_with_display(stage, options, interrupt, confirm))
        )
    if demo:
        demo_at = partial(drill_cluster.demo_stage, demo)
        outputs.finish(cluster.drill(demo_at, options, subject="demo", dry_run=dry_run))
    subject: Subject = "copy" if workload.copy else "workload"
    chosen = workload.options(
        tls.https, tls.server_name, load.given(path), load=not no_load, seal=seal.options()
    )
    yes = cluster.yes
    while True:
        stager = workload.stager(target, chosen)
        result = cluster.drill(stager, options, subject=subject, dry_run=dry_run, record=not no_load)
        if not (opened := asyncio.run(ask_to_connect(result.seal, chosen, yes=yes))):
            outputs.finish(result)
        chosen, cluster = opened, replace(cluster, yes=True)


def refuse_load_options(invocation: typer.Context) -> None:
    if invocation.params["no_load"] and (given := _load_options(invocation)):
        raise InputError(f"{given[0]} does not go with --no-load")


def _load_options(invocation: typer.Context) -> list[str]:
    """Those on the command line that ask for requests."""
    given = []
    for parameter in invocation.command.params:
        source = invocation.get_parameter_source(parameter.name or "")
        for_load = (
            parameter.name in FOR_LOAD or getattr(parameter, "rich_help_panel", None) == request_options.PANEL
        )
        if for_load and source and source.name == "COMMANDLINE":
            given.append(parameter.opts[0])
    return given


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
        if name == "output" and invocation.params["dry_run"]:
            raise InputError("--dry-run prints a plan and gives no result, so it does not go with -o")
        if name == "fault" and not demo:
            raise InputError("--fault applies only to the demo")
