"""Replace local replicas as a Deployment does: each old one stops once a new one is ready."""

import asyncio
from contextlib import AsyncExitStack

from lastcall.drill.recording import events
from lastcall.drill.running.state import DrillState
from lastcall.jobs.patterns import Reader
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import LocalOptions
from lastcall.stages.local.replica import HOST, Replica

ROUTE = "service"
MOST_LATENESS = 0.5


class LocalRollout:
    def __init__(
        self,
        name: str,
        options: LocalOptions,
        state: DrillState,
        cleanup: AsyncExitStack,
        reader: Reader | None,
    ) -> None:
        """With `reader`, the replicas' output is followed for jobs."""
        self._reader = reader
        self._name = name
        self._options = options
        self._state = state
        self._cleanup = cleanup
        self._ready: list[Replica] = []
        self._routed: list[Replica] = []
        """The ready ones, and those that stopped being so within the routing lag."""
        self._launched = 0
        self._host: str | None = None
        """The loopback address on which the first replicas were found to listen."""

    async def start_all(self) -> None:
        for replica in [await self._launch() for _ in range(self._options.replicas)]:
            await self._admit(replica)

    async def disrupt(self, *, canary: bool) -> None:
        self._state.emit(events.Disrupted(self._state.now()))

    async def follow(self) -> None:
        state, old = self._state, list(self._ready)
        for replica in old:
            if not self._options.recreate:
                await self._admit(await self._launch())
            self._ready.remove(replica)
            state.emit(events.PodDeleted(state.now(), replica.name), self._endpoints())
            state.spawn(self._stop(replica))
        await state.until(lambda: not any(state.seen.pods[replica.name].stopping for replica in old))
        if self._options.recreate:
            await self.start_all()

    async def _launch(self) -> Replica:
        self._launched += 1
        replica = await Replica.start(f"{self._name}-{self._launched}", self._options, self._cleanup)
        now = self._state.now()
        self._state.emit(replica.created(now), events.PodStarted(now, replica.name))
        self._state.spawn(replica.fail_on_exit(self._state))
        if self._reader:
            self._state.spawn(replica.follow_output(self._state, self._reader))
        return replica

    async def _admit(self, replica: Replica) -> None:
        if self._host is None and not self._options.load and self._options.readiness == "none":
            self._host = HOST  # A worker need not listen at all.
        elif self._host is None:
            self._host = await replica.find_host()
        self._state.emit(events.PodAddressed(self._state.now(), replica.name, replica.address(self._host)))
        await replica.wait_until_ready(self._host)
        self._ready.append(replica)
        self._routed.append(replica)
        self._state.emit(events.PodReady(self._state.now(), replica.name), self._endpoints(), self._routing())

    async def _stop(self, replica: Replica) -> None:
        await asyncio.gather(self._withdraw(replica), replica.stop(self._state))
        self._state.emit(events.PodGone(self._state.now(), replica.name))

    async def _withdraw(self, replica: Replica) -> None:
        state, lag = self._state, self._options.routing_lag
        await asyncio.sleep(lag)
        self._routed.remove(replica)
        state.emit(self._routing(), events.EndpointWithdrawn(state.now(), replica.name))
        if (late := state.now() - (state.seen.pods[replica.name].deleted or 0) - lag) > MOST_LATENESS:
            raise EnvironmentFailedError(
                f"this machine is too busy: the simulated routing was {late:.1f} s late"
            )

    def _endpoints(self) -> events.EndpointsChanged:
        return events.EndpointsChanged(self._state.now(), ("localhost",) * len(self._ready))

    def _routing(self) -> events.RoutingChanged:
        addresses = tuple(filter(None, (self._state.seen.pods[each.name].address for each in self._routed)))
        return events.RoutingChanged(self._state.now(), ROUTE, addresses)
