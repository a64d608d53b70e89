"""Counts the calls that the service makes at once, by sending many requests while each call is held."""

import asyncio
from collections import Counter

from lastcall.breaker.dependency import Answer
from lastcall.breaker.harness import Harness
from lastcall.breaker.recording import Burst, Step

HOLD_SECONDS = 2


async def send_burst(
    harness: Harness, step: Step, size: int, answer: Answer, trial: asyncio.Task[object] | None = None
) -> Burst:
    """Send `size` requests at once. `trial` is one of them that is already open, with its call held."""
    harness.dependency.answer = None
    first = len(harness.calls)
    if trial:
        first -= len(harness.recording.exchanges[-1].calls)
    tasks = [trial] if trial else []
    passed, sent = len(tasks), harness.now()
    tasks += [harness.start(step)[1] for _ in range(size - len(tasks))]

    def timed_out() -> bool:
        """Whether the service gave up a call. Counting must stop then, since the breaker may change state."""
        return any(call.outcome for call in harness.calls[first:]) or (trial is not None and trial.done())

    def accounted() -> bool:
        """Whether each request has either called or ended. Also updates `passed`."""
        nonlocal passed
        # A request may make several calls side by side: count one kind.
        passed = max(Counter(call.target for call in harness.calls[first:]).values(), default=0)
        return passed + sum(task.done() for task in tasks) >= size

    await harness.until(lambda: timed_out() or accounted(), HOLD_SECONDS)
    queued = timed_out() or not accounted()
    released, seen = harness.now(), len(harness.calls)
    harness.dependency.answer = answer
    harness.dependency.release(answer)
    await harness.finish(*tasks)
    next_call = next((call.arrived for call in harness.calls[seen:]), None)
    return Burst(size, passed, queued, sent, released, next_call)
