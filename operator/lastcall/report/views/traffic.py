"""The figures and charts of the requests, for a load run and a drill."""

from collections import Counter

from lastcall.model.drill import TrafficResult
from lastcall.model.plural import count
from lastcall.model.traffic import Drop, Outcome, Tally
from lastcall.report.timeline import Chart, Timeline
from lastcall.report.words import moment, seconds, share

MAX_ERRORS = 4
OUTCOME_NAMES: dict[Outcome, str] = {"502": "HTTP 502", "status": "other status", "cut-body": "cut body"}


def outcome_name(outcome: Outcome) -> str:
    return OUTCOME_NAMES.get(outcome, outcome)


def headline(result: TrafficResult) -> str:
    if not result.requests:
        return "No request was sent"
    counted = f"{result.dropped:,} of {count(result.requests, 'request')} dropped"
    return f"{counted} ({share(result.dropped, result.requests)})" if result.dropped else counted


def outcomes(result: TrafficResult) -> str:
    largest_first = sorted(result.by_outcome.items(), key=lambda item: -item[1])
    return " · ".join(
        f"{outcome_name(outcome)}: {dropped:,}" for outcome, dropped in largest_first if dropped
    )


def facts(result: TrafficResult) -> dict[str, str]:
    if not result.requests:
        return {"Started": moment(result.started_at)}
    latency = result.latency
    found = {
        "Traffic lost": _lost(result.seconds_lost) if result.seconds_lost else "",
        "Drops": outcomes(result),
        "Seen as": _errors(result.drops),
        "By lane": _tallies({str(lane): tally for lane, tally in result.by_lane.items()}, result),
        "By route": _tallies(result.by_route, result),
        "Allowed": count(result.max_dropped, "drop") if result.max_dropped else "",
        "Not sent": f"{result.unsent:,}, because lastcall itself failed" if result.unsent else "",
        "Latency": ", ".join(f"{name} {seconds(value)}" for name, value in vars(latency).items())
        if latency
        else "",
        "Load": f"{result.rate:,g} requests/s for {seconds(result.duration)}",
        "Started": moment(result.started_at),
    }
    return {label: value for label, value in found.items() if value}


def _lost(lost: float) -> str:
    """In seconds however small, since it is there to be multiplied by a rate."""
    return f"{round(lost, 3 if lost < 1 else 1):,g} s. Multiply it by your own requests per second."


def _errors(sample: list[Drop]) -> str:
    """The most common statuses and error texts among the sampled drops."""
    words = (
        (f"HTTP {drop.status}" if drop.status else drop.outcome)
        + (f" ({drop.detail})" if drop.detail else "")
        for drop in sample
        if drop.outcome == "status" or (drop.detail and drop.outcome in ("502", "timeout", "garbled"))
    )
    return " · ".join(error for error, _ in Counter(words).most_common(MAX_ERRORS))


def _tallies(tallies: dict[str, Tally], result: TrafficResult) -> str:
    if not result.dropped or len(tallies) < 2:
        return ""
    return " · ".join(f"{name}: {tally.dropped:,} of {tally.requests:,}" for name, tally in tallies.items())


def timeline(result: TrafficResult) -> Timeline:
    buckets = result.buckets
    line = Timeline.over(result.duration, result.bucket_seconds, result.started_at)
    if not buckets or not result.requests:
        return line
    sent = {"sent": line.sums((bucket.start, bucket.requests) for bucket in buckets)}
    drops = {
        outcome_name(outcome): line.sums((bucket.start, bucket.dropped.get(outcome, 0)) for bucket in buckets)
        for outcome in result.by_outcome
    }
    dropped = Chart("dropped", "drops", drops, f"{result.dropped:,}")
    line.charts = [Chart("requests", "rate", sent, f"{result.requests:,}"), dropped]
    if result.latency:
        timed = [(bucket.start, bucket.latency) for bucket in buckets if bucket.latency]
        latency = {
            "p99": line.peaks((start, latency.p99) for start, latency in timed),
            "p50": line.peaks((start, latency.p50) for start, latency in timed),
        }
        line.charts.append(Chart("latency", "latency", latency, f"p99 {seconds(result.latency.p99)}"))
    return line
