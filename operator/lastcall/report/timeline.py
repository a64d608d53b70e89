"""Charts and state bars on one time axis, for the terminal and the page alike."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, get_args

OVERVIEW_COLUMNS = 200
DETAIL_COLUMNS = 800  # more than a result has buckets
BRIDGED_COLUMNS = 2

Tone = Literal["waiting", "good", "busy", "uneasy", "finishing", "shut", "bad"]
"""`busy` and `finishing` are for jobs, which are drawn over a pod's own state."""


@dataclass
class Span:
    state: str
    tone: Tone
    start: float
    end: float


@dataclass
class Track:
    """The states of one thing, such as a pod."""

    name: str
    spans: list[Span]
    group: str = ""
    """Tracks of one group share a legend."""
    ended: float | None = None
    note: str = ""
    blamed: bool = False
    events: list[tuple[float, str]] = field(default_factory=list)
    parts: list[Track] = field(default_factory=list)
    """A pod's containers."""
    stop: tuple[float, float] | None = None
    """When a pod's shutdown began and ended."""


@dataclass
class Chart:
    name: str
    kind: Literal["rate", "drops", "latency"]
    """`rate` is drawn per second, `drops` as stacked counts, and `latency` in seconds."""
    series: dict[str, list[float]]
    """One value per column of the timeline."""
    note: str = ""
    peak: float = 0
    """The tallest column that the scale must hold. `on_one_scale` sets it."""

    @property
    def heights(self) -> list[float]:
        combine = max if self.kind == "latency" else sum
        return [combine(column) for column in zip(*self.series.values(), strict=True)]


@dataclass
class Timeline:
    duration: float
    step: float
    """The seconds that one column stands for."""
    charts: list[Chart] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    marks: list[tuple[float, str]] = field(default_factory=list)
    started_at: datetime | None = None
    axis_seconds: float = 0
    """The length of the time axis. `on_one_scale` sets it."""

    @classmethod
    def over(cls, duration: float, bucket_seconds: float, started_at: datetime | None = None) -> Timeline:
        """An empty timeline with one column for each bucket."""
        bucket_seconds = max(bucket_seconds, 0.001)
        duration = max(duration, bucket_seconds)
        return cls(duration, _step(duration, bucket_seconds, DETAIL_COLUMNS), started_at=started_at)

    @property
    def columns(self) -> int:
        return max(1, math.ceil(self.duration / self.step - 1e-6))

    def sums(self, points: Iterable[tuple[float, float]]) -> list[float]:
        return [sum(values) for values in self._by_column(points)]

    def peaks(self, points: Iterable[tuple[float, float]]) -> list[float]:
        return [max(values, default=0) for values in self._by_column(points)]

    def drop_periods(self) -> list[tuple[float, float]]:
        """When requests were dropped. A gap of a column or two, which chance can leave, is bridged."""
        found: list[tuple[float, float]] = []
        values = next((chart.heights for chart in self.charts if chart.name == "dropped"), [])
        for column in (column for column, value in enumerate(values) if value):
            start = column * self.step
            if found and start - found[-1][1] < (BRIDGED_COLUMNS + 0.5) * self.step:
                start = found.pop()[0]
            found.append((start, (column + 1) * self.step))
        return found

    def with_step(self, step: float) -> Timeline:
        """A copy with wider columns."""
        wider = replace(self, step=step, charts=[])
        for chart in self.charts:
            merge = wider.peaks if chart.kind == "latency" else wider.sums
            series = {
                name: merge((column * self.step, value) for column, value in enumerate(values))
                for name, values in chart.series.items()
            }
            wider.charts.append(replace(chart, series=series))
        return wider

    def _by_column(self, points: Iterable[tuple[float, float]]) -> list[list[float]]:
        columns: list[list[float]] = [[] for _ in range(self.columns)]
        for time, value in points:
            columns[int(min(max(time / self.step + 1e-6, 0), len(columns) - 1))].append(value)
        return columns

    def top_tracks(self, most: int) -> list[Track]:
        """The first `most` tracks in their order. Those that a cause names are the last to be left out."""
        kept = sorted(range(len(self.tracks)), key=lambda index: not self.tracks[index].blamed)[:most]
        return [self.tracks[index] for index in sorted(kept)]


def on_one_scale(
    timelines: Sequence[Timeline | None], columns: int = OVERVIEW_COLUMNS
) -> list[Timeline | None]:
    """Copies to draw, with the same time axis, column width, heights and order of colours."""
    present = [timeline for timeline in timelines if timeline]
    if not present:
        return list(timelines)
    seconds = max(timeline.duration for timeline in present)
    shared_step = math.lcm(*(round(timeline.step * 1000) for timeline in present)) / 1000
    scaled = [
        timeline and replace(timeline.with_step(_step(seconds, shared_step, columns)), axis_seconds=seconds)
        for timeline in timelines
    ]
    charts: dict[str, list[Chart]] = {}
    for chart in (chart for timeline in scaled if timeline for chart in timeline.charts):
        charts.setdefault(chart.name, []).append(chart)
    for alike in charts.values():
        _share_scale(alike)
    return scaled


def _share_scale(charts: list[Chart]) -> None:
    peak = max(max(chart.heights, default=0) for chart in charts)
    totals: Counter[str] = Counter()
    for chart in charts:
        totals.update({name: round(sum(values)) for name, values in chart.series.items()})
    for chart in charts:
        chart.peak = peak
        if chart.kind == "drops":
            none = [0.0] * len(chart.heights)
            chart.series = {name: chart.series.get(name, none) for name, _ in totals.most_common()}


def _step(duration: float, bucket_seconds: float, columns: int) -> float:
    """A column holds whole buckets, so that an even load is drawn even."""
    return bucket_seconds * max(math.ceil(duration / bucket_seconds / columns), 1)


def legends(tracks: list[Track]) -> dict[str, dict[str, Tone]]:
    """The states that occur in each group of tracks."""
    found: dict[str, dict[str, Tone]] = {}
    for track in (track for track in tracks if track.spans):
        found.setdefault(track.group, {}).update((span.state, span.tone) for span in track.spans)
    order = get_args(Tone)
    return {
        group: dict(sorted(states.items(), key=lambda state: order.index(state[1])))
        for group, states in found.items()
    }


def round_up(value: float) -> float:
    """Round up to 1, 2, 5, 10, 20 and so on."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value * 0.999)


def ticks(duration: float, most: int) -> list[float]:
    step = round_up(duration / most)
    return [index * step for index in range(int(duration / step + 1e-6) + 1)]
