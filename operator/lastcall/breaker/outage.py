"""Keep the dependency failing until the breaker opens, or until common breakers would have opened."""

import asyncio
from collections.abc import Callable

from lastcall.breaker.harness import Harness
from lastcall.breaker.recording import Recording
from lastcall.breaker.requirements import FAILURE_LIMIT, MAX_WAVE_SIZE, WAVE_SIZE, Requirements

# Polly and cockatiel judge the failure rate of the last 30 s, and opossum can ignore its first 10 s.
WINDOW_SECONDS = 30
# cockatiel's SamplingBreaker at a threshold of 20% needs 750 calls in its window.
WINDOW_REQUESTS = 1000
TARGET_RATE = 60  # a second: enough for that many, with room for slow replies
ONE_BY_ONE_SECONDS = 20


async def fail_until_open(
    harness: Harness, requirements: Requirements, announce: Callable[[str], None]
) -> bool:
    """Send requests while the dependency fails. Returns whether the breaker opened."""
    recording = harness.recording
    recording.failure_limit = requirements.failure_limit
    began = harness.now()
    deadline = began + max(harness.options.wait_seconds, 2 * WINDOW_SECONDS)

    def over() -> bool:
        last = recording.exchanges[-1]
        return (
            last.short_circuited or last.ended is None or harness.now() > deadline or never_opened(recording)
        )

    # One request at a time gives an exact count, for as long as that is quick or a profile needs it.
    while True:
        await harness.request("outage")
        await harness.pause()
        sent = len(recording.of("outage"))
        slow = harness.now() - began > ONE_BY_ONE_SECONDS
        if over() or (sent > requirements.exact_failures and (slow or sent > FAILURE_LIMIT)):
            break
    if not over():
        announce(f"no breaker has opened yet: raising the rate for {WINDOW_SECONDS} s")
        await _keep_rate(harness, over)
    return recording.exchanges[-1].short_circuited


async def _keep_rate(harness: Harness, over: Callable[[], bool]) -> None:
    """Send at the target rate. Where single requests are too slow for that, waves make up the difference."""
    exchanges = harness.recording.exchanges
    began, sent_before, largest_wave = harness.now(), len(exchanges), WAVE_SIZE
    while not over():
        behind = TARGET_RATE * (harness.now() - began) - (len(exchanges) - sent_before)
        if behind >= WAVE_SIZE:
            wave_began = harness.now()
            one_request = wave_began - exchanges[-1].sent
            await harness.wave("surge", min(int(behind), largest_wave))
            if harness.now() - wave_began < 2 * one_request + 1:  # A service that queues gets no larger wave.
                largest_wave = min(2 * largest_wave, MAX_WAVE_SIZE)
        elif behind < 0:
            await asyncio.sleep(-behind / TARGET_RATE)
        await harness.request("outage")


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
