"""Finds the moment at which a pod's listener opens or closes."""

import asyncio
from time import monotonic
from typing import Literal

from lastcall.load.addresses import Address, try_connect
from lastcall.load.failures import connect_failure, own_fault

State = Literal["open", "closed"]

INTERVAL_SECONDS = 0.02
PATIENCE_SECONDS = (0.25, 0.5, 1, 2)
"""One slow connect proves nothing: an address is silent once attempts this long time out in a row."""


async def wait_for_listener(address: Address, awaited: State) -> float:
    """When the first attempt that found it so was begun."""
    while True:
        state, begun = await _look(address)
        if state == awaited:
            return begun
        await asyncio.sleep(INTERVAL_SECONDS)


async def _look(address: Address) -> tuple[State | None, float]:
    first_begun = monotonic()
    for patience in PATIENCE_SECONDS:
        begun = monotonic()
        try:
            await try_connect(address, patience)
        except TimeoutError:
            continue
        except OSError as error:
            outcome = connect_failure(error).outcome
            if own_fault(error) or outcome == "reset":
                return None, begun
            return "closed", begun if outcome == "refused" else first_begun
        return "open", begun
    return "closed", first_begun
