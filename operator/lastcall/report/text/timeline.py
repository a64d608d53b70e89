"""A timeline for the terminal. Each state has its own character, so that it reads without colour."""

import math
from dataclasses import replace
from itertools import groupby

from lastcall.report.text.terminal import Terminal
from lastcall.report.timeline import Chart, Timeline, Tone, Track, legends, ticks
from lastcall.report.words import printable

MAX_TRACKS = 12
NOTE_WIDTH = 12
LEVELS = "▁▂▃▄▅▆▇█"
CHART_STYLES = {"rate": "dim", "drops": "bold red", "latency": "cyan"}

type Cell = tuple[str, str]
"""A character and its style."""
BLANK: Cell = (" ", "")
END: Cell = ("✕", "bold")
TONES: dict[Tone, Cell] = {
    "waiting": ("┄", "blue"),
    "good": ("━", "green"),
    "busy": ("═", "cyan"),
    "uneasy": ("▓", "yellow"),
    "finishing": ("▒", "cyan"),
    "shut": ("░", "magenta"),
    "bad": ("█", "red"),
}


def draw(timeline: Timeline | None, terminal: Terminal) -> list[str]:
    """The lines of a timeline that has been through `on_one_scale`."""
    if timeline is None:
        return []
    pods = timeline.top_tracks(MAX_TRACKS)
    tracks = _with_containers(pods)
    names = _short_names(tracks, terminal.width * 3 // 10)
    margin = max(map(len, [*names, *(chart.name for chart in timeline.charts)]), default=0) + 2
    axis = _Axis(timeline.axis_seconds, terminal.width - margin - NOTE_WIDTH - 2)

    def row(name: str, cells: list[Cell], note: str = "", blamed: bool = False) -> str:
        label = terminal.paint(f"! {name}", "bold red") if blamed else f"  {name}"
        padding = " " * (margin - len(name) - 1)
        return f"{label}{padding}{_paint(cells, terminal)} {terminal.paint(note, 'dim')}".rstrip()

    lines = []
    if timeline.marks:
        lines.append(row("", axis.labels([(time, f"▼ {what}") for time, what in timeline.marks], "bold")))
    lines += [row(chart.name, axis.chart(chart, timeline), chart.note) for chart in timeline.charts]
    lines += [
        row(name, axis.track(track), track.note, track.blamed)
        for name, track in zip(names, tracks, strict=True)
    ]
    if left_out := len(timeline.tracks) - len(pods):
        lines.append(terminal.paint(f"  and {left_out:,} more", "dim"))
    times = ticks(axis.seconds, max(axis.width // 9, 1))
    lines.append(row("", axis.labels([(time, f"╵{time:g} s") for time in times], "dim")))
    return lines + _legend(tracks, terminal)


def _with_containers(pods: list[Track]) -> list[Track]:
    """Adds the containers of one pod that has several: a suspect, if there is one."""
    opened = max((pod for pod in pods if len(pod.parts) > 1), key=lambda pod: pod.blamed, default=None)
    tracks = []
    for pod in pods:
        tracks.append(pod)
        if pod is opened:
            tracks += [replace(part, name=f"└ {part.name}") for part in pod.parts]
    return tracks


class _Axis:
    def __init__(self, seconds: float, width: int) -> None:
        self.seconds = seconds
        self.width = width

    def at(self, time: float) -> int:
        return int(min(max(time / self.seconds * self.width, 0), self.width - 1))

    def labels(self, labels: list[tuple[float, str]], style: str) -> list[Cell]:
        text = ""
        for time, label in labels:
            text = text[: self.at(time)].ljust(self.at(time)) + label
        return [(character, style) for character in text]

    def chart(self, chart: Chart, timeline: Timeline) -> list[Cell]:
        heights = [0.0] * (self.at(timeline.duration) + 1)
        for column, height in enumerate(chart.heights):
            first, last = self.at(column * timeline.step), self.at((column + 0.999) * timeline.step)
            for index in range(first, min(last + 1, len(heights))):
                heights[index] = max(heights[index], height)
        # Drops get the full height; the rest stay low, so that the eye goes to the drops.
        scale = (len(LEVELS) if chart.kind == "drops" else 3) / (chart.peak or 1)
        cells = [
            (LEVELS[math.ceil(height * scale * 0.999) - 1], CHART_STYLES[chart.kind])
            if height > 0
            else ("·", "dim")
            for height in heights
        ]
        return cells + [BLANK] * (self.width - len(cells))

    def track(self, track: Track) -> list[Cell]:
        cells = [BLANK] * self.width
        for span in track.spans:
            for index in range(self.at(span.start), self.at(span.end) + 1):
                cells[index] = TONES[span.tone]
        if track.ended is not None:
            cells[self.at(track.ended)] = END
        return cells


def _paint(cells: list[Cell], terminal: Terminal) -> str:
    runs = groupby(cells, key=lambda cell: cell[1])
    return "".join(terminal.paint("".join(cell[0] for cell in run), style) for style, run in runs)


def _short_names(tracks: list[Track], width: int) -> list[str]:
    """Cuts a long name at its start, since the names of pods differ at the end."""
    names = [printable(track.name) for track in tracks]
    return [name if len(name) <= width else "…" + name[1 - width :] for name in names]


def _legend(tracks: list[Track], terminal: Terminal) -> list[str]:
    lines = []
    for group, states in legends(tracks).items():
        keys = [(TONES[tone], state) for state, tone in states.items()]
        if any(track.ended is not None for track in tracks if track.group == group):
            keys.append((END, "exit"))
        if any(track.blamed for track in tracks if track.group == group):
            keys.append((("!", "bold red"), "suspect"))
        line, room = f"  {group}:" if group else "", terminal.width - len(group) - 3
        for cell, state in keys:
            if room < len(state) + 4:
                lines.append(line)
                line, room = "", terminal.width
            line += f"  {terminal.paint(*cell)} {terminal.paint(state, 'dim')}"
            room -= len(state) + 4
        lines.append(line)
    return lines
