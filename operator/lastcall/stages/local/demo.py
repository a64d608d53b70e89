"""The bundled service on the local stage, behind its gateway."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lastcall.drill.recording.events import RoutingChanged
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.model.traffic import Route
from lastcall.stages.demo import GATEWAY_ENV, DemoSetup
from lastcall.stages.local.replica import HOST, Replica
from lastcall.stages.local.rollout import ROUTE
from lastcall.stages.local.stage import LocalStage


def _demo(env: dict[str, str], **settings: float) -> LocalOptions:
    # Blank, so that the user's own variables do not change the demo.
    blank = {"UPSTREAM_URL": "", "DATABASE_PATH": "", "FAULT": "none", "HOST": HOST}
    command = [sys.executable, "-P", "-m", "lastcall.demo"]
    return LocalOptions.model_validate(
        {"command": command, "env": blank | env, "readiness": "/readyz", **settings}
    )


class LocalDemoStage(Stage):
    def __init__(self, setup: DemoSetup) -> None:
        self._stage = LocalStage(_demo(setup.env, pre_stop=setup.pre_stop, grace=setup.grace), "demo")
        self.outline = self._stage.outline

    async def check(self, options: DrillOptions) -> Plan:
        return await self._stage.check(options)

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        setup = await self._stage.set_up(plan, state, cleanup)
        endpoints = Path(cleanup.enter_context(TemporaryDirectory())) / "endpoints"
        _write(endpoints, state.seen.routing[ROUTE])
        state.spawn(_keep_writing(endpoints, state.subscribe(RoutingChanged)))
        env = GATEWAY_ENV | {"UPSTREAM_URL": "http://demo", "UPSTREAM_ENDPOINTS_FILE": str(endpoints)}
        gateway = await Replica.start("gateway", _demo(env), cleanup)
        state.spawn(gateway.fail_on_exit(state))
        await gateway.wait_until_ready(HOST)
        route = Route(name="gateway", origin=f"http://{gateway.address(HOST)}")
        return replace(
            setup, plan=replace(setup.plan, routes=(), probes_drain=False).with_route(route, proxied=True)
        )


async def _keep_writing(endpoints: Path, changes: asyncio.Queue[RoutingChanged]) -> None:
    while True:
        _write(endpoints, (await changes.get()).addresses)


def _write(endpoints: Path, addresses: Sequence[str]) -> None:
    draft = endpoints.with_suffix(".new")
    draft.write_text("\n".join(addresses))
    draft.replace(endpoints)
