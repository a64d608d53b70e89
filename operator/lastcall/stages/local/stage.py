"""A drill of any command on this machine."""

from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.jobs.patterns import reader_for
from lastcall.load.runner.link import start_child_runner
from lastcall.model.base import WorkloadRef
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.model.traffic import Route
from lastcall.stages.local.rollout import ROUTE, LocalRollout

# There is no watch here, but a server takes a moment to act on a signal.
SIGNAL_DELAY = 0.25
SPARE_ROUNDS = 3


class LocalStage(Stage):
    def __init__(self, options: LocalOptions, name: str | None = None) -> None:
        # Its arguments may hold secrets.
        target = WorkloadRef(kind="Command", namespace="", name=name or Path(options.command[0]).name)
        self.outline = Plan(target, "local", replicas=options.replicas)
        self._options = options

    async def check(self, options: DrillOptions) -> Plan:
        local, jobs = self._options, options.jobs
        reader_for(jobs)
        if not local.load:
            return replace(
                self.outline,
                worker=True,
                least_delay=0,
                watch_delay=SIGNAL_DELAY,
                jobs=jobs,
                spare_rounds=SPARE_ROUNDS if jobs.enqueue else 0,
            )
        origin = f"{'https' if local.https else 'http'}://{local.server_name}"
        return replace(
            self.outline,
            request=options.request,
            jobs=jobs if jobs.asked_for else None,
            routes=(Route(name=ROUTE, origin=origin),),
            pod_origin=origin,
            probes_drain=True,
            spare_rounds=SPARE_ROUNDS,
            on_readiness_route=options.request.path == local.readiness,
            least_delay=local.routing_lag,
            watch_delay=SIGNAL_DELAY,
        ).with_note(
            f"Routing was simulated: a stopping replica got new connections for {local.routing_lag:g} s more."
        )

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        # The replicas are ended after the runner, which would otherwise see them go.
        replicas = await cleanup.enter_async_context(AsyncExitStack())
        links = [await start_child_runner()] if plan.routes else []
        for link in links:
            cleanup.push_async_callback(link.close)
        rollout = LocalRollout(
            plan.target.name, self._options, state, replicas, reader_for(plan.jobs) if plan.jobs else None
        )
        await rollout.start_all()
        return Setup(plan, links, rollout, lambda: "Its processes were ended.")
