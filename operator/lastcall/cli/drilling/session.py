"""What the commands that run a drill share: the live display, and the way to a cluster."""

import asyncio
import secrets
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple

from lastcall.cli.drilling.confirmation import Confirm, Subject, asker, plan_printer
from lastcall.cli.interrupt import run_interruptible
from lastcall.cli.options.cluster import PANEL, Context, Kubeconfig, Namespace
from lastcall.cli.options.declare import option
from lastcall.cli.options.validation import validated
from lastcall.drill.engine import Hooks, run_drill
from lastcall.drill.stage import Stage
from lastcall.model.drill import DrillResult
from lastcall.model.errors import InputError
from lastcall.model.options import DEFAULT_BASE_IMAGE, DrillOptions, RunnerSettings
from lastcall.report.text.live import live_progress
from lastcall.report.words import as_python, printable_lines, without_commands

if TYPE_CHECKING:
    from lastcall.kube.client import Kube


class Site(NamedTuple):
    """What every stage on a cluster is made with."""

    kube: Kube
    namespace: str
    runner: RunnerSettings
    run_id: str


@dataclass(frozen=True)
class ClusterFlags:
    namespace: Namespace = None
    context: Context = None
    kubeconfig: Kubeconfig = None
    base_image: Annotated[
        str | None,
        option(
            metavar="IMAGE",
            text=f"The image of the runner, the pod that sends the load. It needs Python 3.11 or later. "
            f"Default: {DEFAULT_BASE_IMAGE}.",
            panel=PANEL,
            envvar="LASTCALL_BASE_IMAGE",
        ),
    ] = None
    image: Annotated[
        str | None,
        option(
            metavar="IMAGE",
            text="lastcall's own image, in place of --base-image. For high rates.",
            panel=PANEL,
            envvar="LASTCALL_IMAGE",
        ),
    ] = None
    pull_secret: Annotated[
        list[str] | None, option(metavar="NAME", text="A pull secret for that image.", panel=PANEL)
    ] = None
    service_account: Annotated[
        str | None,
        option(metavar="NAME", text="The runner's service account. No token is mounted.", panel=PANEL),
    ] = None
    runner_label: Annotated[
        list[str] | None,
        option(
            metavar="KEY=VALUE",
            text="A label for all that lastcall makes, as a policy may require.",
            panel=PANEL,
        ),
    ] = None
    yes: Annotated[
        bool, option("--yes", "-y", text="Do not ask. Needed without a terminal.", panel=PANEL)
    ] = False

    def runner(self) -> RunnerSettings:
        return validated(
            RunnerSettings,
            image=self.image,
            base_image=self.base_image,
            service_account=self.service_account,
            pull_secrets=self.pull_secret,
            labels=pairs(self.runner_label, "--runner-label"),
        )

    def run[T](self, work: Callable[[Site, asyncio.Event], Awaitable[T]]) -> T:
        """Connect to the cluster, and run `work` with the event that Ctrl-C sets."""
        from lastcall.kube.client import connect

        runner = self.runner()

        async def connected(interrupt: asyncio.Event) -> T:
            async with connect(self.kubeconfig, self.context) as kube:
                site = Site(kube, self.namespace or kube.namespace, runner, secrets.token_hex(4))
                return await work(site, interrupt)

        return run_interruptible(connected)

    def confirmation(self, site: Site, options: DrillOptions, subject: Subject, *, dry_run: bool) -> Confirm:
        if dry_run:
            return plan_printer(site.kube.context, options, subject=subject)
        return asker(site.kube.context, options, yes=self.yes, subject=subject)

    def drill(
        self,
        stage_at: Callable[[Site], Stage],
        options: DrillOptions,
        *,
        subject: Subject,
        dry_run: bool = False,
        record: bool = False,
    ) -> DrillResult:
        """With `record`, the verdict is also kept in the cluster, if the user has the right."""
        from lastcall.cli.drilling.record import recorder
        from lastcall.stages.cluster.lag_records import keep_lags

        async def run(site: Site, interrupt: asyncio.Event) -> DrillResult:
            stage, keep = stage_at(site), None
            confirm = self.confirmation(site, options, subject, dry_run=dry_run)
            if stage.outline.disruption == "deploy":
                confirm = Hooks.confirm  # It restarts nothing.
            if record:
                keep = await recorder(
                    site.kube, stage.outline.target, options, site.run_id, of_copy=subject == "copy"
                )
            result = await drill_with_display(stage, options, interrupt, confirm)
            if keep:
                await keep(result)
            # A copy's or the demo's routes are gone by now.
            if subject == "workload" or result.routing_lag_seconds is not None:
                await keep_lags(site.kube, result)
            return result

        return self.run(run)


def pairs(entries: list[str] | None, flag: str) -> dict[str, str]:
    if any("=" not in entry for entry in entries or []):
        raise InputError(f"{flag} takes KEY=VALUE")
    return {key: value for key, _, value in (entry.partition("=") for entry in entries or [])}


async def drill_with_display(
    stage: Stage, options: DrillOptions, interrupt: asyncio.Event, confirm: Confirm = Hooks.confirm
) -> DrillResult:
    with live_progress() as show:
        return await run_drill(stage, options, Hooks(confirm, progress=show, output=print_output), interrupt)


def print_output(text: str) -> None:
    """Show what another program said about a failure. It goes nowhere else, since it may hold secrets."""
    with suppress(OSError):
        print(without_commands(printable_lines(text), as_python), file=sys.stderr)
