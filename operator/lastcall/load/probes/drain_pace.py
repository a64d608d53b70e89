"""How many requests to keep open on a stopping pod, and how far apart to start them. Pure."""

from collections import deque
from collections.abc import Collection

from lastcall.model.traffic import TOO_QUICK_SECONDS

MAX_OPEN = 3
"""Up to two requests to the slow path come on top."""
MAX_POD_CONNECTIONS = 8
SHORTEST_INTERVAL = 0.0005
REDUCED_INTERVAL = 0.01
MAX_AT_FULL_RATE = 20_000
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 0.25
TIMING_SECONDS = 0.25
ENOUGH_REPLIES = 30
SLOW_SHARE_OF_TIMEOUT = 0.05
UNSTAGGERED_SECONDS = 0.005


class DrainPace:
    """Times the pod with one request at a time, then starts one every third of its reply time.

    Requests that start together also end together, which leaves gaps in which an exit would cut nothing.
    """

    def __init__(self, started: float, timeout: float) -> None:
        self.requests = 0
        self.too_quick = False
        self.throttled = False
        self._started = started
        self._timeout = timeout
        self._recent: deque[float] = deque(maxlen=ENOUGH_REPLIES)
        self._timed: list[float] = []
        self._single_reply_seconds: float | None = None
        self._previous: tuple[float, float] | None = None
        self.overlaps = False
        """It was seen to work on several requests at once."""
        self._pause = 0.0

    @property
    def reply_seconds(self) -> float | None:
        """How long the pod works on one request."""
        if not self._recent:
            return None
        return min(_typical(self._recent), self._single_reply_seconds or self._timeout)

    @property
    def is_timed(self) -> bool:
        return self._single_reply_seconds is not None

    @property
    def serial(self) -> bool:
        """Whether it was given several requests at once, and took them one by one."""
        return (
            self.max_open > 1 and not self.overlaps and self.requests > len(self._timed) + MAX_POD_CONNECTIONS
        )

    @property
    def max_open(self) -> int:
        return (
            1
            if self._single_reply_seconds is None or self._pause or self.throttled or self._is_slow
            else MAX_OPEN
        )

    @property
    def max_connections(self) -> int:
        """More than are in use, since a stopping server treats idle and busy ones differently."""
        return 2 if self._single_reply_seconds is None or self._is_slow else MAX_POD_CONNECTIONS

    def interval(self, open_requests: int, minimum: float) -> float:
        """How long after the last request the next one starts."""
        if self._pause or self.throttled:
            return max(minimum, self._pause or LONGEST_PAUSE)
        if self.too_quick or self.requests > MAX_AT_FULL_RATE:
            minimum = max(minimum, REDUCED_INTERVAL)
        reply_seconds = self.reply_seconds or 0
        if not minimum and not self.overlaps and reply_seconds < UNSTAGGERED_SECONDS:
            # Send at once, to see whether the pod serves them in parallel: timers are too coarse for that.
            return 0
        return max(minimum, SHORTEST_INTERVAL, reply_seconds / MAX_OPEN if open_requests else 0)

    def served(self, sent: float, ended: float, round_trip: float) -> None:
        self._pause = 0
        self._recent.append(max(ended - sent - round_trip, 1e-6))
        if self._single_reply_seconds is None:
            self._timed.append(self._recent[-1])
            quick = (typical := _typical(self._timed)) < TOO_QUICK_SECONDS
            if (quick and len(self._timed) >= ENOUGH_REPLIES) or ended - self._started > TIMING_SECONDS:
                self._single_reply_seconds, self.too_quick = typical, quick
        elif (
            self._previous
            and ended - min(sent, self._previous[0]) - round_trip < 1.7 * self._single_reply_seconds
        ):
            self.overlaps = True
        self._previous = sent, ended

    def failed(self) -> None:
        self._pause = min(LONGEST_PAUSE, 2 * self._pause or FIRST_PAUSE)

    @property
    def _is_slow(self) -> bool:
        """One slow request keeps the pod busy. Several could queue, and time out other clients."""
        return (self.reply_seconds or 0) > SLOW_SHARE_OF_TIMEOUT * self._timeout


def _typical(times: Collection[float]) -> float:
    """A busy machine only ever makes replies look slower, so this is below the median."""
    return sorted(times)[len(times) // 3]
