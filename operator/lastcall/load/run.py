"""One run of load, from its first request to its last tick."""

import asyncio
import gc
from collections.abc import Callable
from time import monotonic, process_time

from lastcall.load.connections.addresses import split_address
from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pacer import Schedule
from lastcall.load.lanes.pool import Pool, Target
from lastcall.load.probes.drains import DrainProbes
from lastcall.model.errors import InputError
from lastcall.model.traffic import Lane, LoadSpec
from lastcall.model.wire import TICK_SECONDS, Done, DrainProbed, ProbeDrain, Tick

SLOW_RATE = 2
SLOW_SHARE = 0.1
HIGH_RATE = 1000
"""Above this, a lane no longer asks the kernel about each socket before it writes."""
SHORTEST_SLEEP = 0.002
"""At high rates requests go out in batches, since waking up costs more than a request."""
STALE_SECONDS = 0.05
"""After a pause this long, even a batching lane checks each socket again."""
GC_THRESHOLD = 10_000
LEAD_SECONDS = 0.005
"""Shifts the send times off the tick boundaries, so that a steady load gives each tick the same count."""


class _Lane:
    def __init__(self, network: Network, pool: Pool, schedule: Schedule) -> None:
        self.schedule = schedule
        self._recorder = network.recorder
        self._pool = pool
        self._batched = schedule.interval < 1 / HIGH_RATE
        self._last_run = 0.0
        if self._batched:
            pool.reuse_delay = 0

    def run(self) -> None:
        now = monotonic()
        if now < self.schedule.due:
            return
        recorder, interval = self._recorder, self.schedule.interval
        planned, size, missed = self.schedule.take(now)
        if missed:
            recorder.unsent["the runner fell behind"] += missed
        if not size:
            return
        recorder.lateness = max(recorder.lateness, now - planned)
        if self._batched and now - self._last_run < STALE_SECONDS:
            self._pool.send_many(planned, interval, size, now)
        else:
            for index in range(size):
                self._pool.send((planned + index * interval, now))
        recorder.route_used(self._pool.target.route, now)
        self._last_run = now


class LoadRun:
    def __init__(self, spec: LoadSpec, report: Callable[[Tick | DrainProbed], None]) -> None:
        self._spec = spec
        self._report = report
        self._network = Network()
        self._targets = {route.name: Target.of(route, spec.request) for route in spec.routes}
        self.probes = DrainProbes(self._network, spec, report)
        self._kept_alive: dict[str, Pool] = {}
        self._stopped = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    def set_addresses(self, route: str, addresses: list[str]) -> None:
        self._target(route).addresses.replace([split_address(address) for address in addresses])

    def probe_drain(self, order: ProbeDrain) -> None:
        lane = self._kept_alive.get(self._target(order.route).route)
        if lane and not self._stopped.is_set():
            self.probes.add(order, lane)

    def stop(self) -> None:
        """Send no more, and let open requests run to their outcome."""
        self._stopped.set()
        if self._timer:
            self._timer.cancel()

    async def run(self) -> Done:
        await asyncio.gather(*(target.addresses.resolve() for target in self._targets.values()))
        network, request = self._network, self._spec.request
        # Keep the garbage collector from scanning start-up's objects, which would delay the load.
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        cpu_before, start = process_time(), monotonic()
        network.recorder.begin(list(self._targets), start)
        try:
            async with asyncio.TaskGroup() as tasks:
                background = [
                    network.enforce_deadlines(min(request.timeout, request.slow_timeout)),
                    self._report_ticks(start),
                    *(target.addresses.keep_fresh() for target in self._targets.values()),
                ]
                running = [tasks.create_task(job) for job in background]
                self._pace(self._lanes(monotonic() + LEAD_SECONDS))
                await self._stopped.wait()
                self.probes.release()
                await network.drain()
                self.probes.release()
                await self.probes.finished()
                for task in running:
                    task.cancel()
        finally:
            self.stop()
            network.close()
            self._report(network.recorder.tick(monotonic()))
        return Done(latency=network.recorder.histogram.latency(), cpu_seconds=process_time() - cpu_before)

    def _target(self, route: str) -> Target:
        if route not in self._targets:
            raise InputError(f"there is no route {route}")
        return self._targets[route]

    def _lanes(self, start: float) -> list[_Lane]:
        spec = self._spec
        route_rate = spec.rate / len(self._targets)
        slow_rate = min(SLOW_RATE, route_rate * SLOW_SHARE) if spec.request.slow_path else 0
        rates: dict[Lane, float] = dict.fromkeys(spec.lanes, (route_rate - slow_rate) / len(set(spec.lanes)))
        if slow_rate:
            rates["slow"] = slow_rate
        lanes = []
        for turn, (lane, rate) in enumerate(rates.items()):
            for position, (route, target) in enumerate(self._targets.items()):
                # Lanes and routes take turns, so that each route's requests are evenly spaced.
                delay = (turn * len(self._targets) + position) / spec.rate
                reused = lane == "reused"
                pool = Pool(self._network, target, lane, spec.connections if reused else 0)
                schedule = Schedule(rate, start + delay, start + spec.duration)
                lanes.append(_Lane(self._network, pool, schedule))
                if reused:
                    self._kept_alive[route] = pool
        return lanes

    def _pace(self, lanes: list[_Lane]) -> None:
        if self._stopped.is_set():
            return
        for lane in lanes:
            lane.run()
        if dues := [lane.schedule.due for lane in lanes if not lane.schedule.finished]:
            delay = max(min(dues) - monotonic(), SHORTEST_SLEEP)
            self._timer = asyncio.get_running_loop().call_later(delay, self._pace, lanes)
        else:
            self.stop()

    async def _report_ticks(self, start: float) -> None:
        while True:
            # Timers may fire a little early, which must not make a tick of no length.
            into_tick = (monotonic() - start + TICK_SECONDS / 10) % TICK_SECONDS - TICK_SECONDS / 10
            await asyncio.sleep(TICK_SECONDS - into_tick)
            self._report(self._network.recorder.tick(monotonic()))
