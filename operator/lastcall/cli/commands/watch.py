"""`lastcall watch`."""

from typing import Annotated

import typer

from lastcall.cli.commands.drill import refuse_load_options
from lastcall.cli.drilling.cluster import Port, SkipRoute, Url, WorkloadFlags, parse_target
from lastcall.cli.drilling.session import ClusterFlags, Site
from lastcall.cli.options.cluster import PANEL
from lastcall.cli.options.declare import option, with_groups
from lastcall.cli.options.drill import NoJobs, TlsFlags
from lastcall.cli.options.jobs import JobFlags
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.cli.options.request import LoadFlags, PathOption
from lastcall.cli.options.validation import validated
from lastcall.drill.stage import Stage
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.options import DrillOptions

TARGETS = "deploy/NAME, sts/NAME, ds/NAME or rollout/NAME"
LONGEST_SECONDS = 21_600


@with_groups
def command(
    invocation: typer.Context,
    *,
    target: Annotated[list[str], typer.Argument(metavar="TARGET", help=f"{TARGETS}.")],
    no_load: Annotated[
        bool,
        option("--no-load", text="Send no requests, and judge how the pods stop. Needs only read rights."),
    ] = False,
    no_jobs: NoJobs = False,
    wait: Annotated[float, option(metavar="SECONDS", text="How long to wait for a deploy to begin.")] = 1800,
    max_seconds: Annotated[
        float, option(metavar="SECONDS", text="How much longer than --wait the deploy may take to end.")
    ] = 900,
    rate: Annotated[
        float, option(metavar="N", text="Requests per second, from now until the deploy ends.")
    ] = 100,
    max_dropped: Annotated[int, option(metavar="N", text="How many dropped requests are allowed.")] = 0,
    output: OutputOption = None,
    path: PathOption = None,
    load: LoadFlags,
    tls: TlsFlags,
    jobs: JobFlags,
    cluster: ClusterFlags,
    service: Annotated[
        str | None,
        option(metavar="NAME", text="The Service to load, if several select the pods.", panel=PANEL),
    ] = None,
    port: Port = None,
    url: Url = None,
    skip_route: SkipRoute = None,
) -> None:
    """Wait for a workload's next deploy, whoever starts it, and judge it as a drill. Nothing is restarted."""
    from lastcall.stages.cluster.watch import WatchStage

    outputs = Outputs(output)
    refuse_load_options(invocation)
    for flag, seconds in (("--wait", wait), ("--max-seconds", max_seconds)):
        if not 1 <= seconds <= LONGEST_SECONDS:
            raise InputError(f"{flag} must be between 1 and {LONGEST_SECONDS}")
    kind, name = parse_target(target, TARGETS)
    workload = WorkloadFlags(service=service, port=port, url=url, skip_route=skip_route)
    path = workload.url_path if path is None else path
    ways_in = workload.options(tls.https, tls.server_name, load.given(path), load=not no_load)
    options = validated(
        DrillOptions,
        request=load.request(path),
        rate=rate,
        lanes=load.parsed_lanes(),
        max_dropped=max_dropped,
        no_jobs=no_jobs,
        max_seconds=wait + max_seconds,
        jobs=jobs.options(),
        keep_going=True,
    )

    def stage(site: Site) -> Stage:
        watched = WorkloadRef(kind=kind, namespace=site.namespace, name=name)
        return WatchStage(site.kube, watched, ways_in, site.runner, site.run_id, wait_seconds=wait)

    outputs.finish(cluster.drill(stage, options, subject="workload", record=not no_load))
