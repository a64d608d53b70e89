"""Recognise connections that fail because of a stale conntrack entry.

The node's connection tracking remembers where it sent a connection that got no answer, or was reset. A later
one from the same port goes to the same pod, even though the pod is gone and routing has caught up.
"""

from collections.abc import Callable

from lastcall.drill.cause import Match
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.symptoms import is_unanswered
from lastcall.model.traffic import Drop

# Linux's nf_conntrack_tcp_timeout_syn_sent and nf_conntrack_tcp_timeout_close.
UNANSWERED_SECONDS, RESET_SECONDS = 120, 10


def port_reuse_test(matches: list[Match], record: Record) -> Callable[[Drop], bool]:
    """Return a test of whether another drop may have reused the source port of one of these."""
    spans: dict[str, tuple[float, float]] = {}
    for drop in (match.drop for match in matches if not match.drop.pod):
        if seconds := _remembered_for(drop):
            first, last = spans.get(drop.route, (drop.sent, 0))
            spans[drop.route] = min(first, drop.sent), max(last, drop.ended + seconds)

    def may_reuse_port(drop: Drop) -> bool:
        first, last = spans.get(drop.route, (0, 0))
        return first < drop.sent < last and is_unanswered(drop) and not record.outside_changes

    return may_reuse_port


def _remembered_for(drop: Drop) -> float:
    """How long conntrack keeps the drop's entry. It forgets a refused connection at once."""
    if is_unanswered(drop):
        return UNANSWERED_SECONDS
    return RESET_SECONDS if drop.outcome in ("reset", "cut-body") else 0
