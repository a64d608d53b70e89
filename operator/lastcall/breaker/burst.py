"""How many calls the service makes at once: send many requests while the dependency holds every call."""

import asyncio
from collections import Counter

from lastcall.breaker.dependency import Answer
from lastcall.breaker.recording import Burst, Step
from lastcall.breaker.rig import Rig

HOLD_SECONDS = 2


async def send_burst(
    rig: Rig, step: Step, size: int, answer: Answer, trial: asyncio.Task[object] | None = None
) -> Burst:
    """`trial` is the newest request, already open and held. It counts as one of the burst."""
    rig.dependency.answer = None
    first = len(rig.calls)
    if trial:
        first -= len(rig.recording.exchanges[-1].calls)
    tasks = [trial] if trial else []
    passed, sent = len(tasks), rig.now()
    tasks += [rig.start(step)[1] for _ in range(size - len(tasks))]

    def timed_out() -> bool:
        """After that, a new call may take an old one's place and a new request may meet another state."""
        return any(call.outcome for call in rig.calls[first:]) or (trial is not None and trial.done())

    def accounted() -> bool:
        """Whether each request has called or ended. It is not asked after a timeout, so `passed` stands."""
        nonlocal passed
        # A request may make several calls side by side: count one kind.
        passed = max(Counter(call.target for call in rig.calls[first:]).values(), default=0)
        return passed + sum(task.done() for task in tasks) >= size

    await rig.until(lambda: timed_out() or accounted(), HOLD_SECONDS)
    queued = timed_out() or not accounted()
    released, seen = rig.now(), len(rig.calls)
    rig.dependency.answer = answer
    rig.dependency.release(answer)
    await rig.finish(*tasks)
    next_call = next((call.arrived for call in rig.calls[seen:]), None)
    return Burst(size, passed, queued, sent, released, next_call)
