"""Check that the service handles the load before the rollout, so that later drops can be blamed on it."""

from statistics import median

from lastcall.drill.running.state import DrillState
from lastcall.load.tally import Traffic
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import DrillOptions
from lastcall.model.plural import count

BUCKETS_COMPARED = 5
GROWTH_SECONDS = 0.15
RECHECK_SECONDS = 1.5


async def require_healthy(state: DrillState, options: DrillOptions) -> None:
    traffic = state.seen.traffic
    await state.until(lambda: traffic.dropped or state.seen.disruption, options.baseline_seconds)
    if state.seen.disruption:
        return  # Someone else's deploy does not wait for a baseline.
    await state.until(lambda: traffic.requests)
    # A queue that builds up drops nothing until a pod stops or the timeout is reached.
    first, last = _first_and_last_latency(traffic)
    if last > 2 * first + GROWTH_SECONDS:
        await state.until(lambda: traffic.dropped, RECHECK_SECONDS)
        if (latest := _first_and_last_latency(traffic)[1]) > last + GROWTH_SECONDS:
            raise EnvironmentFailedError(
                f"the service does not keep up with {options.rate:g} requests/s: its latency rose from "
                f"{first:.2f} s to {latest:.2f} s before the rollout began. Lower the rate"
            )
    if traffic.dropped:
        drop = traffic.drops[0]
        raise EnvironmentFailedError(
            f"the baseline failed: {count(traffic.dropped, 'request')} dropped before the rollout began "
            f"({drop.route}: {drop.status or drop.outcome})"
        )
    if shortfall := traffic.shortfall(options.rate):
        raise EnvironmentFailedError(shortfall)


def _first_and_last_latency(traffic: Traffic) -> tuple[float, float]:
    typical = [bucket.latency.p50 for bucket in traffic.fields()["buckets"] if bucket.latency] or [0]
    return median(typical[:BUCKETS_COMPARED]), median(typical[-BUCKETS_COMPARED:])
