"""Tells a drain from an abrupt exit, by the order in which a pod answered and closed. Pure."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from lastcall.model.traffic import IDLE_RACE_SECONDS, LONGEST_CLOSE_SECONDS, DrainOutcome

SAME_MOMENT_SECONDS = 0.002
"""Replies and closes that are read this close together can have come in either order."""
LEFT_OPEN_SECONDS = 0.02
EXIT_SECONDS = 0.1
"""A process that exits abruptly can still answer a quick request for this long after its first close."""
Held = Literal["no", "missed", "closed"]
"""For a pod that needed held requests and answered none: whether they were in place as it stopped."""


@dataclass
class Reply:
    sent: float
    ended: float
    after_close: bool = False
    """It certainly came after the pod had closed its listener or another connection."""
    dismissed: bool = False
    """It told the client to leave."""


@dataclass(eq=False)
class LostRequest:
    """A request whose connection ended before the whole reply."""

    sent: float
    ended: float
    waited: float
    """How long it was open, not counting the time for which the runner was stalled."""
    unread: bool
    may_have_raced: bool
    """Its connection was idle until this request, and no byte of a reply came."""
    longest_work: float = inf
    """No handler takes longer than this. Any further wait was a stall of the pod's."""


class DrainEvidence:
    def __init__(self) -> None:
        self.stopped: float | None = None
        """When the pod first closed something, or told a client to leave."""
        self.replies: list[Reply] = []
        """The replies since `stopped`."""
        self.losses: list[LostRequest] = []
        self.dismissed = False
        self.closed_idle = False
        self.awaited: float | None = None
        """When the pod was found to be still waiting for a request that was held open."""
        self._cut_earlier: list[LostRequest] = []

    def stop(self, time: float) -> None:
        if self.stopped is None:
            self.stopped = time

    def resume(self, *, too_quick: bool) -> None:
        """The pod serves as before, so that was a keep-alive limit and not its shutdown."""
        self._cut_earlier = self.cut(too_quick=too_quick)
        self.stopped, self.dismissed, self.closed_idle = None, False, False
        self.replies, self.losses = [], []

    def cut(self, *, too_quick: bool) -> list[LostRequest]:
        """The requests that the pod had started to serve and did not finish."""
        begun = [loss for loss in self.losses if not loss.unread or not loss.may_have_raced]
        return self._cut_earlier + [
            loss for loss in begun if not self._raced_idle_close(loss, too_quick=too_quick)
        ]

    def left_open(self, *, too_quick: bool) -> list[LostRequest]:
        """The requests on connections that the stopping pod neither read nor closed."""
        unread = [loss for loss in self.losses if loss.unread]
        if self.stopped is None:
            return []
        # A server that closes idle connections does so at once, or after a stall, and then works on.
        # Forgotten ones close only at its exit.
        last_reply = max([self.awaited or self.stopped, *(reply.ended for reply in self.replies)])
        late = [loss for loss in unread if loss.ended > last_reply]
        waits = {loss: min(loss.waited, loss.ended - self.stopped) for loss in late}
        if any(seconds >= LONGEST_CLOSE_SECONDS for seconds in waits.values()):
            return unread
        waiting = [loss for loss in late if waits[loss] >= LEFT_OPEN_SECONDS and not too_quick]
        # One long wait is enough if the pod answered another request meanwhile, and so was not stalled.
        passed_over = bool(self.replies) and any(
            loss.sent + SAME_MOMENT_SECONDS < last_reply < loss.ended - SAME_MOMENT_SECONDS
            for loss in waiting
        )
        sent_after_stop = sum(loss.sent > self.stopped for loss in waiting)
        return unread if len(late) > 1 and (passed_over or sent_after_stop > 1) else []

    def outcome(self, *, too_quick: bool, serial: bool, held: Held = "no") -> DrainOutcome:
        if self.cut(too_quick=too_quick):
            return "cut"
        if self.left_open(too_quick=too_quick):
            return "left-open"
        after_close = [reply for reply in self.replies if reply.after_close]
        if self.awaited:
            return "sent-away" if self.dismissed and not after_close else "drained"
        lived_on = any(reply.ended > (self.stopped or 0) + EXIT_SECONDS for reply in after_close)
        if held != "no" and not lived_on and (too_quick or not self.dismissed):
            return "too-quick" if held == "closed" else "unseen"
        if after_close:
            return "drained"
        if self.dismissed:
            return "sent-away"
        # A one-at-a-time server stops between requests, with none to finish. Unread ones show that it did.
        return (
            "drained" if serial and not too_quick and any(loss.unread for loss in self.losses) else "unseen"
        )

    def _raced_idle_close(self, loss: LostRequest, *, too_quick: bool) -> bool:
        """Some servers read a request just before they close its connection as idle, as Go's does."""
        worked = min(loss.waited, loss.longest_work)
        if not loss.may_have_raced or worked >= LONGEST_CLOSE_SECONDS:
            return False
        return (
            too_quick
            or bool(self.awaited and worked < IDLE_RACE_SECONDS)
            or any(
                (reply.after_close or reply.dismissed)
                and reply.sent <= loss.sent
                and reply.ended >= loss.ended - SAME_MOMENT_SECONDS
                for reply in self.replies
            )
        )
