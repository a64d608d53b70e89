"""Finds the moment at which a pod's listener opens or closes."""

import asyncio
from time import monotonic
from typing import Literal

from lastcall.load.connections.addresses import Address, try_connect
from lastcall.load.connections.failures import connect_failure, runner_fault

State = Literal["open", "closed"]

INTERVAL_SECONDS = 0.02
CONNECT_TIMEOUTS = (0.25, 0.5, 1, 2)
"""One slow connect proves nothing, so a listener counts as closed only after all of these time out."""


async def wait_for_listener(address: Address, awaited: State) -> float:
    """Wait until the listener is in this state. Returns the start time of the attempt that showed it."""
    while True:
        state, begun = await _listener_state(address)
        if state == awaited:
            return begun
        await asyncio.sleep(INTERVAL_SECONDS)


async def _listener_state(address: Address) -> tuple[State | None, float]:
    first_begun = monotonic()
    for timeout in CONNECT_TIMEOUTS:
        begun = monotonic()
        try:
            await try_connect(address, timeout)
        except TimeoutError:
            continue
        except OSError as error:
            outcome = connect_failure(error).outcome
            if runner_fault(error) or outcome == "reset":
                return None, begun
            return "closed", begun if outcome == "refused" else first_begun
        return "open", begun
    return "closed", first_begun
