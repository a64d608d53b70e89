"""What measured deploys have cost, by team and by workload. Prometheus keeps the history."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from lastcall.model.base import Verdict
from lastcall.model.drill import DrillResult
from lastcall.objects.inventory.references import Key


@dataclass
class _Cost:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    seconds: float = 0
    jobs_followed: int = 0
    jobs_lost: int = 0


class DeployMetrics(Collector):
    """A series is there, at 0, from the opt-in on, since `increase` misses the step that begins a series."""

    def __init__(self, *, by_workload: bool) -> None:
        self._by_workload = by_workload
        self._teams: dict[Key, str] = {}
        self._costs: dict[tuple[str, Key | None], _Cost] = {}
        """By team and workload. None stands for the whole team."""

    def follow(self, workload: Key, team: str | None) -> None:
        """Say which team a workload belongs to now: "" for none, and None if it is no longer measured."""
        if (before := self._teams.pop(workload, None)) is not None and before != team:
            del self._costs[before, workload]
            if before not in self._teams.values():
                del self._costs[before, None]
        if team is not None:
            self._teams[workload] = team
            for owner in (workload, None):
                self._costs.setdefault((team, owner), _Cost())

    def add(self, workload: Key, verdict: Verdict, result: DrillResult | None) -> None:
        if (team := self._teams.get(workload)) is None:
            return
        for cost in (self._costs[team, workload], self._costs[team, None]):
            cost.verdicts[verdict] += 1
            if result:
                cost.seconds += result.seconds_lost or 0
            if result and result.jobs:
                cost.jobs_followed += result.jobs.started
                cost.jobs_lost += result.jobs.lost

    def collect(self) -> Iterator[CounterMetricFamily]:
        # A copy, since a scrape runs in a thread.
        costs = self._costs.copy().items()
        yield from _families("lastcall", ("team",), {(team,): cost for (team, key), cost in costs if not key})
        if self._by_workload:
            each = {(team, key.namespace, key.kind, key.name): cost for (team, key), cost in costs if key}
            yield from _families("lastcall_workload", ("team", "namespace", "kind", "workload"), each)


def _families[Values: tuple[str, ...]](
    prefix: str, labels: tuple[str, ...], costs: dict[Values, _Cost]
) -> Iterator[CounterMetricFamily]:
    deploys = CounterMetricFamily(f"{prefix}_deploys", "Measured deploys.", labels=(*labels, "verdict"))
    seconds = CounterMetricFamily(
        f"{prefix}_traffic_lost_seconds",
        "The share of requests that measured deploys dropped, summed over time.",
        labels=labels,
    )
    followed = CounterMetricFamily(
        f"{prefix}_jobs_followed", "Jobs seen in the logs during measured deploys.", labels=labels
    )
    lost = CounterMetricFamily(f"{prefix}_jobs_lost", "Jobs that measured deploys lost.", labels=labels)
    for values, cost in costs.items():
        for verdict in get_args(Verdict):
            deploys.add_metric((*values, verdict), cost.verdicts[verdict])
        seconds.add_metric(values, cost.seconds)
        followed.add_metric(values, cost.jobs_followed)
        lost.add_metric(values, cost.jobs_lost)
    yield from (deploys, seconds, followed, lost)
