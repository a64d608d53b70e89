"""Keep the dependency failing until the breaker opens, or until common breakers would have opened."""

import asyncio
from collections.abc import Callable

from lastcall.breaker.demands import FAILURE_LIMIT, Demands
from lastcall.breaker.recording import Recording
from lastcall.breaker.rig import WAVE_SIZE, Rig

# Polly and cockatiel judge the failure rate of the last 30 s, and opossum can ignore its first 10 s.
WINDOW_SECONDS = 30
# cockatiel's SamplingBreaker at a threshold of 20% needs 750 calls in its window.
WINDOW_REQUESTS = 1000
TARGET_RATE = 60
ONE_BY_ONE_SECONDS = 20
MAX_WAVE_SIZE = 200


async def fail_until_open(rig: Rig, demands: Demands, announce: Callable[[str], None]) -> bool:
    """Send requests while the dependency fails. Returns whether the breaker opened."""
    recording = rig.recording
    recording.failure_limit = demands.failure_limit
    began = rig.now()
    deadline = began + max(rig.options.wait_seconds, 2 * WINDOW_SECONDS)

    def over() -> bool:
        last = recording.exchanges[-1]
        return last.turned_away or last.ended is None or rig.now() > deadline or never_opened(recording)

    # One request at a time gives an exact count, for as long as that is quick or a profile needs it.
    while True:
        await rig.request("outage")
        await rig.pause()
        sent = len(recording.of("outage"))
        slow = rig.now() - began > ONE_BY_ONE_SECONDS
        if over() or (sent > demands.exact_failures and (slow or sent > FAILURE_LIMIT)):
            break
    if not over():
        announce(f"no breaker has opened yet: raising the rate for {WINDOW_SECONDS} s")
        await _keep_rate(rig, over)
    return recording.exchanges[-1].turned_away


async def _keep_rate(rig: Rig, over: Callable[[], bool]) -> None:
    """Send at the target rate. Where single requests are too slow for that, waves make up the difference."""
    exchanges = rig.recording.exchanges
    began, sent_before, largest_wave = rig.now(), len(exchanges), WAVE_SIZE
    while not over():
        behind = TARGET_RATE * (rig.now() - began) - (len(exchanges) - sent_before)
        if behind >= WAVE_SIZE:
            wave_began = rig.now()
            one_request = wave_began - exchanges[-1].sent
            await rig.wave("surge", min(int(behind), largest_wave))
            if rig.now() - wave_began < 2 * one_request + 1:  # A service that queues gets no larger wave.
                largest_wave = min(2 * largest_wave, MAX_WAVE_SIZE)
        elif behind < 0:
            await asyncio.sleep(-behind / TARGET_RATE)
        await rig.request("outage")


def never_opened(recording: Recording) -> bool:
    """Whether the outage was long and busy enough to open a breaker with common settings."""
    requests = recording.of("outage", "surge")
    if len(requests[-1].calls) > recording.failure_limit:  # retries that never end
        return True
    window_start = requests[-1].sent - WINDOW_SECONDS
    return (
        len(requests) > recording.failure_limit
        and requests[0].sent <= window_start
        and sum(request.sent >= window_start for request in requests) >= WINDOW_REQUESTS
    )
