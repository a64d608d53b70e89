"""When a drain probe sends requests to the slow path, and which of them the pod finished."""

from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pool import Target
from lastcall.load.probes.direct_pool import DirectPool, Observer
from lastcall.load.probes.drain_pace import LONGEST_PAUSE

SECOND_AFTER_SECONDS = 0.6
"""The first is well under way at the signal, so a drain that is a little short finishes it."""


class SlowRequests:
    def __init__(self, probe: Observer, network: Network, target: Target, first_at: float) -> None:
        self.pools: list[DirectPool] = []
        self.last_finished: float | None = None
        """When the youngest of the finished requests had begun."""
        for delay in (0, SECOND_AFTER_SECONDS) if target.slow_request else ():
            self.pools.append(pool := DirectPool(probe, network, target, "slow"))
            pool.last_sent = first_at + delay - LONGEST_PAUSE

    def finished(self, sent: float) -> None:
        self.last_finished = max(sent, self.last_finished or sent)

    def due(self, *, parallel: bool, stopped: bool) -> list[DirectPool]:
        """The pools that may send now.

        After the stop only one does: overlapping requests would hide a cut as the last one ends. The other's
        client leaves, since its idle connection could keep the pod from ending.
        """
        if not self.pools or not stopped:
            return self.pools if parallel else self.pools[:1]
        first, second = self.pools
        if second.open_requests:
            return []
        for connection in list(second.connections):
            connection.close()
        return [first]
