"""Keep the load going after the rollout, until it is clear how long the drops last and what causes them."""

import asyncio

from lastcall.drill.causes.closed_while_routed import LONGEST_PROXY_LAG
from lastcall.drill.checks.connections import unproven_new_pods
from lastcall.drill.recording.symptoms import symptoms
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan
from lastcall.drill.verdict import needs_more_background
from lastcall.model.options import DrillOptions

LEAST_SECONDS = 0.5
MOST_BACKGROUND_SECONDS = 20


async def settle(state: DrillState, plan: Plan, options: DrillOptions) -> None:
    pods = state.seen.pods.values()
    changes = [
        time for pod in pods for time in (pod.ready, pod.listener_closed or pod.exited or pod.gone) if time
    ]
    await asyncio.sleep(max(LEAST_SECONDS, max(changes, default=0) + options.settle_seconds - state.now()))
    # A new pod that hangs shows only when a request to it times out.
    await state.until(lambda: not unproven_new_pods(state.record()), plan.request.timeout + 1)
    for waited in range(LONGEST_PROXY_LAG):
        if not _is_still_dropping(state, plan, waited) and not (
            waited < MOST_BACKGROUND_SECONDS and needs_more_background(state.record(), options.max_dropped)
        ):
            return
        await asyncio.sleep(1)


def _is_still_dropping(state: DrillState, plan: Plan, waited: int) -> bool:
    """Whether drops are still coming. The advised sleep depends on when they end, so the load waits."""
    if not (drops := state.seen.traffic.drops):
        return False
    last = drops[-1]
    quiet = state.now() - last.ended
    by_proxy = last.route in plan.proxied and (last.status or last.outcome in ("timeout", "unreachable"))
    if plan.stage == "cluster" and by_proxy and "connect" in symptoms(last, True):
        # What a proxy sends to a pod that is gone hangs before it fails.
        return quiet < 1 + plan.request.timeout
    return quiet < 1 and waited < MOST_BACKGROUND_SECONDS
