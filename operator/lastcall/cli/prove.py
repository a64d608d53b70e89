"""`lastcall prove`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.cli.cluster_options import PANEL
from lastcall.cli.drill_cluster import Port, Runners, WorkloadFlags, parse_target
from lastcall.cli.drill_options import DrillFlags, DryRun, TlsFlags
from lastcall.cli.drilling import ClusterFlags, Site, print_output
from lastcall.cli.manifest_options import RenderFlags
from lastcall.cli.options import option, with_groups
from lastcall.cli.output import OutputOption, Outputs, exit_code
from lastcall.cli.request_options import LoadFlags, PathOption
from lastcall.drill.engine import Hooks
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.prove import ProveResult
from lastcall.report.text.live import live_prove_progress

if TYPE_CHECKING:
    from lastcall.files.edit.merge_patch import WorkloadFiles


@with_groups
def command(
    *,
    target: Annotated[
        list[str], typer.Argument(metavar="TARGET", help="deploy/NAME, ds/NAME or rollout/NAME")
    ],
    write: Annotated[
        str | None, option(metavar="PATH", text="Write the proven patch to the manifests under this path.")
    ] = None,
    pace: DrillFlags,
    dry_run: DryRun = False,
    output: OutputOption = None,
    path: PathOption = None,
    load: LoadFlags,
    tls: TlsFlags,
    cluster: ClusterFlags,
    service: Annotated[
        str | None,
        option(metavar="NAME", text="The Service to load, if several select the pods.", panel=PANEL),
    ] = None,
    port: Port = None,
    runners: Runners = None,
    render: RenderFlags,
) -> None:
    """Find a patch that stops the drops, and prove it on a private copy. No live pod is touched."""
    from lastcall.files.edit.merge_patch import WorkloadFiles
    from lastcall.prove.run import Prover
    from lastcall.stages.cluster.stage import read_workload

    outputs, (kind, name), options = Outputs(output), parse_target(target), pace.options(load, path)
    flags = WorkloadFlags(service=service, port=port, runners=runners, copy=True)
    cluster_options = flags.options(tls.https, tls.server_name, load.given(path))
    if write is None and render != RenderFlags():
        raise InputError("the options for charts and overlays need --write")
    outputs.spare(write)

    async def run(
        site: Site, interrupt: asyncio.Event
    ) -> tuple[ProveResult, KubeObject, WorkloadFiles | None]:
        workload = WorkloadRef(kind=kind, namespace=site.namespace, name=name)
        files = None
        if write is not None:
            # Before the rounds, so that a wrong path costs no time.
            files = await asyncio.to_thread(WorkloadFiles, [write], workload, render.options(site.namespace))
        live = await read_workload(site.kube, workload)
        hooks = Hooks(cluster.confirmation(site, options, "copy", dry_run=dry_run), output=print_output)
        with live_prove_progress() as show:
            prover = Prover(site.kube, workload, cluster_options, site.runner, options, hooks, show)
            return await prover.run(live, interrupt), live, files

    result, live, files = cluster.run(run)
    try:
        if files and result.patch:
            _write(result, live, files)
    finally:
        outputs.write(result)
    raise typer.Exit(exit_code(result))


def _write(result: ProveResult, live: KubeObject, files: WorkloadFiles) -> None:
    from lastcall.files.edit.rewrite import replace_files

    if result.verdict != "pass":
        result.notes.append("No file was changed, since the patch is not proven.")
        return
    fixed = files.patched(result.patch, live)
    if fixed.left:
        raise InputError("the patch is proven, but was not written", output="\n".join(map(str, fixed.left)))
    replace_files(fixed.files)
    result.written = [after.name for _, after in fixed.files]
