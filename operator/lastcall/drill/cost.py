"""What a drill's drops would have cost at any rate. Pure."""

from collections import Counter

from lastcall.drill.causes import closed_idle_connection
from lastcall.drill.recording.record import Record


def seconds_lost(record: Record) -> float | None:
    """The share of requests dropped, summed over time. None where the load says nothing of that.

    The load is steady, so each drop stands for the time between two requests. The worst route counts, since
    all users may come that way. Left out are the probes of single pods, which are sent beside the load, and
    requests that met the close of an idle connection, if clients send those again.
    """
    clients = record.clients
    if not (clients.route_rate and record.disrupted_at) or record.starved:
        return None
    by_route, is_idle_race = Counter[str](), closed_idle_connection.claims(record)
    for drop in record.drops:
        if not drop.pod and not (clients.resend and is_idle_race(drop)):
            by_route[drop.route] += drop.count
    return round(max(by_route.values(), default=0) / clients.route_rate, 3)
