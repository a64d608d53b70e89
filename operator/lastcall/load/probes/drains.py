"""The drain probes of one run. Only a few at a time send at the full rate."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from lastcall.load.connections.addresses import Addresses, split_address
from lastcall.load.lanes.network import SWEEP_SECONDS, Network
from lastcall.load.lanes.pool import Pool
from lastcall.load.probes.drain import DrainProbe
from lastcall.load.probes.drain_pace import REDUCED_INTERVAL
from lastcall.model.traffic import ALWAYS_OPEN_SECONDS, Drain, LoadSpec
from lastcall.model.wire import DrainProbed, ProbeDrain

MAX_FULL_RATE_PROBES = 2


class DrainProbes:
    def __init__(self, network: Network, spec: LoadSpec, report: Callable[[DrainProbed], None]) -> None:
        self._network = network
        self._report = report
        self._probes: list[DrainProbe] = []
        self._read_only = spec.request.is_read_only
        # Requests that may write are never sent faster than the user asked for.
        self._min_interval = 0 if spec.request.is_read_only else 1 / spec.rate

    def add(self, order: ProbeDrain, lane: Pool) -> None:
        """`lane` is the kept-alive lane whose clients the probe imitates."""
        keeps_alive = lane.has_kept_alive or not lane.target.protocol.reusable
        latency = self._network.recorder.histogram.latency()
        quick = latency and latency.p50 < ALWAYS_OPEN_SECONDS and not lane.target.slow_request
        if quick and not keeps_alive:
            now = monotonic()
            self._report(
                DrainProbed(pod=order.pod, drain=Drain(outcome="no-keep-alive", began=now, ended=now))
            )
            return
        probe = DrainProbe(
            order,
            self._network,
            replace(lane.target, addresses=Addresses([split_address(order.address)])),
            observe_only=not keeps_alive,
            read_only=self._read_only,
            min_interval=self._min_interval_of,
            report=self._finish,
        )
        self._probes.append(probe)
        probe.start()

    def note_listener_closed(self, pod: str) -> None:
        for probe in self._of(pod):
            probe.note_close()

    def release(self, pod: str | None = None) -> None:
        for probe in self._of(pod):
            probe.release()

    async def finished(self) -> None:
        """Wait for the reports. A probe that still holds a request has yet to count what the pod cut."""
        while self._probes:  # noqa: ASYNC110
            await asyncio.sleep(SWEEP_SECONDS)

    def _of(self, pod: str | None) -> list[DrainProbe]:
        return [probe for probe in self._probes if pod in (None, probe.pod)]

    def _min_interval_of(self, probe: DrainProbe) -> float:
        crowded = probe not in self._probes[:MAX_FULL_RATE_PROBES]
        return max(self._min_interval, REDUCED_INTERVAL if crowded else 0)

    def _finish(self, probe: DrainProbe, drain: Drain) -> None:
        self._probes.remove(probe)
        self._report(DrainProbed(pod=probe.pod, drain=drain))
