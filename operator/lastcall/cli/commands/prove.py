"""`lastcall prove`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.cli.drilling.cluster import Port, Runners, WorkloadFlags, parse_target
from lastcall.cli.drilling.seal import SealFlags, ask_to_connect
from lastcall.cli.drilling.session import ClusterFlags, Site, print_output
from lastcall.cli.options.cluster import PANEL
from lastcall.cli.options.declare import option, with_groups
from lastcall.cli.options.drill import DrillFlags, DryRun, TlsFlags
from lastcall.cli.options.jobs import Enqueue, JobFlags
from lastcall.cli.options.manifests import ImageFlags, RenderFlags, read_manifests
from lastcall.cli.options.output import OutputOption, Outputs, exit_code
from lastcall.cli.options.request import LoadFlags, PathOption
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import ClusterOptions, DrillOptions
from lastcall.model.prove import ProofsResult, ProveResult, Untried
from lastcall.prove.queues import check_queues
from lastcall.report.view import WORST_FIRST

if TYPE_CHECKING:
    from lastcall.files.edit.proven import WorkloadFiles
    from lastcall.prove.run import Subject

# Each is three pods and a runner. Ten are one wave of a workload with five changes, and a third of a node.
MOST_AT_ONCE = 10
_FORMS = "deploy/NAME, ds/NAME or rollout/NAME"


@with_groups
def command(
    *,
    targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", help=_FORMS)] = None,
    whole: Annotated[
        bool, option("--all", text="Each workload of the namespace that serves requests and can be copied.")
    ] = False,
    write: Annotated[
        str | None, option(metavar="PATH", text="Write the proven patches to the manifests under this path.")
    ] = None,
    parallel: Annotated[
        int, option(metavar="N", text="The most copies that run at once.", min=1, max=100)
    ] = MOST_AT_ONCE,
    pace: DrillFlags,
    dry_run: DryRun = False,
    output: OutputOption = None,
    path: PathOption = None,
    load: LoadFlags,
    tls: TlsFlags,
    jobs: JobFlags,
    enqueue: Enqueue = None,
    cluster: ClusterFlags,
    seal: SealFlags,
    service: Annotated[
        str | None,
        option(metavar="NAME", text="The Service to load, if several select the pods.", panel=PANEL),
    ] = None,
    port: Port = None,
    runners: Runners = None,
    render: RenderFlags,
    images: ImageFlags,
) -> None:
    """Find a patch that stops the drops, and prove it on private copies. No live pod is touched."""
    if bool(targets) == whole:
        raise InputError(f"name workloads as {_FORMS}, or else pass --all")
    outputs, named = Outputs(output), parse_targets(targets or [])
    options = pace.options(load, path, jobs.options(enqueue))
    if len(named) != 1 and service:
        raise InputError(
            "--service is for one workload: with several, annotate each with lastcall.dev/drill-service"
        )
    flags = WorkloadFlags(service=service, port=port, runners=runners, copy=True)
    cluster_options = flags.options(tls.https, tls.server_name, load.given(path), seal=seal.options())
    check_queues(cluster_options, options)
    if write is None and render != RenderFlags():
        raise InputError("the options for charts and overlays need --write")
    outputs.spare(write)
    request = _Request(named, write, render, images, cluster, cluster_options, options, parallel, dry_run)
    started_at = datetime.now(UTC)
    while True:
        proofs, untried, files = request.cluster.run(request.run)
        # What one workload may reach says nothing of another.
        lacked = proofs[0].rounds[-1].seal if len(proofs) == 1 and proofs[0].rounds else None
        if not (opened := asyncio.run(ask_to_connect(lacked, request.cluster_options, yes=cluster.yes))):
            break
        request = replace(request, cluster_options=opened, cluster=replace(cluster, yes=True))
    result: ProveResult | ProofsResult = proofs[0]
    if len(named) != 1:
        result = ProofsResult(
            verdict=min((each.verdict for each in proofs), key=WORST_FIRST.index),
            started_at=started_at,
            duration=round((datetime.now(UTC) - started_at).total_seconds(), 1),
            proofs=proofs,
            untried=untried,
        )
    try:
        if files:
            _write(proofs, files)
    finally:
        outputs.write(result)
    raise typer.Exit(exit_code(result))


def parse_targets(words: list[str]) -> list[tuple[str, str]]:
    """As kubectl takes them: `deploy/a deploy/b`, or `deploy a b`."""
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    return list(dict.fromkeys(parse_target([word], _FORMS) for word in words))


@dataclass(frozen=True)
class _Request:
    named: list[tuple[str, str]]
    """Empty for the whole namespace."""
    write: str | None
    render: RenderFlags
    images: ImageFlags
    cluster: ClusterFlags
    cluster_options: ClusterOptions
    options: DrillOptions
    parallel: int
    dry_run: bool

    async def run(
        self, site: Site, interrupt: asyncio.Event
    ) -> tuple[list[ProveResult], list[Untried], WorkloadFiles | None]:
        from lastcall.kube.client import RightsRemembered
        from lastcall.kube.snapshot import read_cluster
        from lastcall.prove.run import Prover
        from lastcall.prove.targets import Chooser
        from lastcall.report.text.waves import live_rounds

        files = await asyncio.to_thread(self._files, site.namespace)
        cache = await read_cluster(site.kube, site.namespace)
        if why := cache.unread.get("Ingress"):
            raise EnvironmentFailedError(f"cannot tell how long a sleep the live routes need: {why}")
        await asyncio.to_thread(
            self.images.lookup([self.write] if self.write else []).prepare, cache.inventory
        )
        prover = Prover(
            RightsRemembered(site.kube),
            self.cluster_options,
            site.runner,
            self.options,
            print_output,
            self.parallel,
        )
        chooser, untried = Chooser(prover, cache, files), list[Untried]()
        if self.named:
            refs = [WorkloadRef(kind=kind, namespace=site.namespace, name=name) for kind, name in self.named]
            subjects = await chooser.named(refs)
        else:
            subjects, untried = await chooser.whole(site.namespace)
        await self._confirm(site, subjects, prover.at_once(subjects))
        with live_rounds(several=len(subjects) > 1) as show:
            return await prover.run(subjects, show, interrupt), untried, files

    def _files(self, namespace: str) -> WorkloadFiles | None:
        from lastcall.files.edit.proven import WorkloadFiles

        if self.write is None:
            return None
        manifests = read_manifests([self.write], self.render.options(namespace), self.images)
        return WorkloadFiles(manifests, self.write)

    async def _confirm(self, site: Site, subjects: Sequence[Subject], at_once: int) -> None:
        """Announce each workload, and ask once."""
        *others, last = (each.plan for each in subjects)
        for plan in others:
            with suppress(typer.Exit):
                agreed = replace(self.cluster, yes=True)
                await agreed.confirmation(site, self.options, "copy", dry_run=self.dry_run)(plan)
        many = f"Each round has such a copy. Up to {at_once} run at once, as far as there is room."
        if at_once == 1:
            many = "Each round has such a copy, and they run one at a time."
        confirm = self.cluster.confirmation(site, self.options, "copy", dry_run=self.dry_run)
        await confirm(replace(last, cautions=(*last.cautions, many)))


def _write(proofs: list[ProveResult], files: WorkloadFiles) -> None:
    from lastcall.files.edit.rewrite import replace_files

    for proof in proofs:
        if proof.patch and proof.verdict != "pass":
            proof.notes.append("No file was changed, since the patch is not proven.")
    if not (proven := [each for each in proofs if each.patch and each.verdict == "pass"]):
        return
    fixed = files.patched(proven)
    replace_files(fixed.files)
    for proof in proven:
        proof.written = fixed.written.get(str(proof.target), [])
    if fixed.left:
        raise InputError("a patch is proven, but was not written", output="\n".join(map(str, fixed.left)))
