"""A timeline laid out for the page. Positions are percentages, so that it fits any width."""

import math
from dataclasses import dataclass
from itertools import groupby

from lastcall.report.timeline import (
    DETAIL_COLUMNS,
    Chart,
    Timeline,
    Tone,
    Track,
    legends,
    on_one_scale,
    round_up,
    ticks,
)
from lastcall.report.view import View
from lastcall.report.words import printable, seconds

MAX_TRACKS = 60
MAX_TICKS = 8


@dataclass
class Figure:
    timeline: Timeline
    detail: Figure | None = None
    """The same with narrower columns, shown when the reader zooms in."""

    @property
    def seconds(self) -> float:
        return self.timeline.axis_seconds

    def x(self, time: float) -> str:
        return f"{100 * min(max(time / self.seconds, 0), 1):.3f}".rstrip("0").rstrip(".")

    def box(self, start: float, end: float) -> str:
        return f"left:{self.x(start)}%;width:{self.x(min(end, self.seconds) - start)}%"

    @property
    def tracks(self) -> list[Track]:
        return self.timeline.top_tracks(MAX_TRACKS)

    @property
    def legends(self) -> dict[str, dict[str, Tone]]:
        return legends([*self.tracks, *(part for track in self.tracks for part in track.parts)])

    @property
    def ticks(self) -> list[float]:
        return ticks(self.seconds, MAX_TICKS)

    def top(self, chart: Chart) -> float:
        peak = chart.peak * _unit(chart, self.timeline) or 1
        step = round_up(peak / 5)
        return step * math.ceil(peak / step * 0.999)

    def top_label(self, chart: Chart) -> str:
        top = self.top(chart)
        if chart.kind == "drops":
            return f"{top:,.0f} per {seconds(self.timeline.step)}" if chart.peak else ""
        return seconds(top) if chart.kind == "latency" else f"{top:,g}/s"

    def path(self, chart: Chart, values: list[float]) -> str:
        """An SVG path in a box of 100 by 100. A rate is an area; latency is a line, with gaps."""
        step, scale = self.timeline.step, 100 * _unit(chart, self.timeline) / self.top(chart)
        parts = []
        for measured, run in groupby(enumerate(values), key=lambda column: column[1] > 0):
            if not measured:
                continue
            columns = list(run)
            start = 100 if chart.kind == "rate" else 100 - columns[0][1] * scale
            parts.append(f"M{self.x(columns[0][0] * step)} {start:.1f}")
            for index, value in columns:
                parts.append(
                    f"V{100 - value * scale:.1f}H{self.x(min((index + 1) * step, self.timeline.duration))}"
                )
            parts.append("V100" if chart.kind == "rate" else "")
        return "".join(parts)

    def stacks(self, chart: Chart) -> list[tuple[str, list[tuple[int, str]]]]:
        """For each column with drops: its box, and each series' number and height."""
        step, top = self.timeline.step, self.top(chart)
        return [
            (
                self.box(column * step, (column + 1) * step),
                [(series, f"{100 * value / top:.1f}") for series, value in enumerate(values) if value],
            )
            for column, values in enumerate(zip(*chart.series.values(), strict=True))
            if any(values)
        ]

    @property
    def tooltip_data(self) -> dict[str, object]:
        started_at = self.timeline.started_at
        return {
            "seconds": self.seconds,
            "startedAt": started_at and started_at.timestamp(),
            "levels": [_columns(figure.timeline) for figure in (self, self.detail) if figure],
            "tracks": [
                {
                    "name": printable(track.name),
                    "spans": [(span.start, span.end, span.state) for span in track.spans],
                    "ended": track.ended,
                    "blamed": track.blamed,
                }
                for track in self.timeline.tracks
            ],
        }


def figures(views: list[View]) -> list[Figure | None]:
    """One figure for each view, on the same scales."""
    timelines = [view.timeline for view in views]
    return [
        Figure(overview, Figure(detail) if detail.step < overview.step else None)
        if overview and detail
        else None
        for overview, detail in zip(
            on_one_scale(timelines), on_one_scale(timelines, DETAIL_COLUMNS), strict=True
        )
    ]


def _unit(chart: Chart, timeline: Timeline) -> float:
    return 1 / timeline.step if chart.kind == "rate" else 1


def _columns(timeline: Timeline) -> dict[str, object]:
    series = [
        {
            "label": chart.name if chart.kind == "rate" else f"{chart.name}, {name}",
            "kind": chart.kind,
            "values": [_reading(chart, value) for value in values],
        }
        for chart in timeline.charts
        for name, values in chart.series.items()
    ]
    return {"step": timeline.step, "count": timeline.columns, "series": series}


def _reading(chart: Chart, value: float) -> str:
    if not value and chart.kind != "rate":
        return ""
    return seconds(value) if chart.kind == "latency" else f"{value:,.0f}"
