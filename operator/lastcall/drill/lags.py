"""How long each route went on sending requests to pods that had stopped listening. Pure."""

from lastcall.drill.attribution.claims import drops_by_cause
from lastcall.drill.cause import Fit
from lastcall.drill.causes.closed_while_routed import routing_lag
from lastcall.drill.recording.record import Record
from lastcall.model.checks import CauseName


def measured_lags(record: Record) -> dict[str, float]:
    """Only from unbroken runs of refused connections, after a close that was seen. The lag may be longer."""
    if record.starved or record.clients.through_caller or not record.drops:
        return {}
    by_cause = drops_by_cause(record)[0]
    sure = [
        match
        for match in by_cause[CauseName.CLOSED_WHILE_ROUTED] + by_cause[CauseName.HOOK_FAILED]
        if not match.drop.pod
        and (window := match.windows[0]).observed
        and (window.symptom, window.fit) == ("connect", Fit.CLOSE)
    ]
    # A URL is no object of the cluster, for which a lag could be kept.
    routes = sorted({match.drop.route for match in sure} - {"url"})
    lags = {route: routing_lag([each for each in sure if each.drop.route == route]) for route in routes}
    return {route: round(lag, 2) for route, lag in lags.items() if lag > 0}
