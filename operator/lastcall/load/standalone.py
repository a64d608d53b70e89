"""Load without a drill around it: run it in this process, and judge it."""

import asyncio
import signal
from collections.abc import Callable
from datetime import UTC, datetime
from time import process_time

from lastcall.load.run import LoadRun
from lastcall.load.tally import Traffic
from lastcall.model.base import Verdict
from lastcall.model.drill import LoadResult, Progress
from lastcall.model.traffic import LoadSpec
from lastcall.model.wire import DrainProbed, Tick


class _Listener:
    def __init__(self, show: Callable[[Progress], None]) -> None:
        self.traffic = Traffic()
        self.elapsed = 0.0
        self._show = show
        self._origin: float | None = None

    def __call__(self, tick: Tick | DrainProbed) -> None:
        assert isinstance(tick, Tick)
        self._origin = self._origin or tick.start
        self.traffic.add(tick, -self._origin)
        before, self.elapsed = self.elapsed, tick.end - self._origin
        # Once a second, since drawing delays the requests that fall due meanwhile.
        if int(self.elapsed) > int(before):
            counts = {"requests": self.traffic.requests, "dropped": self.traffic.dropped}
            self._show(Progress(phase="baseline", elapsed=self.elapsed, pods=[], **counts))


async def run_load(
    url: str, spec: LoadSpec, max_dropped: int, show: Callable[[Progress], None]
) -> LoadResult:
    """Ctrl-C or SIGTERM ends it at once, with the result so far."""
    listener = _Listener(show)
    traffic = listener.traffic
    started_at, cpu_before = datetime.now(UTC), process_time()
    running = asyncio.create_task(LoadRun(spec, listener).run())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    await asyncio.wait([running])
    if running.cancelled():
        duration = listener.elapsed
        shortfall: str | None = f"interrupted after {duration:.1f} s of {spec.duration:g} s"
    else:
        traffic.finish(running.result())
        duration, shortfall = spec.duration, traffic.shortfall(spec.rate)
    verdict, reasons = _judge(traffic, max_dropped, shortfall)
    return LoadResult(
        verdict=verdict,
        reasons=reasons,
        url=url,
        started_at=started_at,
        duration=round(duration, 3),
        rate=spec.rate,
        seconds_lost=None if shortfall else round(traffic.dropped / spec.rate, 3),
        max_dropped=max_dropped,
        cpu_seconds=round(process_time() - cpu_before, 3),
        **traffic.fields(),
    )


def _judge(traffic: Traffic, max_dropped: int, shortfall: str | None) -> tuple[Verdict, list[str]]:
    count = f"{traffic.dropped:,} of {traffic.requests:,} requests dropped"
    if max_dropped:
        count += f", with {max_dropped:,} allowed"
    if traffic.dropped > max_dropped:
        return "fail", [count, shortfall] if shortfall else [count]
    if not traffic.requests:
        shortfall = shortfall or "no request was sent"
    return ("inconclusive", [shortfall, count]) if shortfall else ("pass", [count])
