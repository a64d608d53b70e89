"""A running drill on stderr: a growing timeline on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from lastcall.model.drill import Phase, Progress
from lastcall.model.plural import count
from lastcall.report.text.terminal import Terminal
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import Chart, Timeline, on_one_scale
from lastcall.report.views.pods import pod_tracks
from lastcall.report.words import as_python, without_commands

PHASES: dict[Phase, str] = {
    "checking": "Checking the target",
    "baseline": "Measuring a baseline",
    "waiting": "Waiting for a deploy",
    "disrupting": "Starting the rollout",
    "following": "Following the rollout",
    "settling": "Waiting for the last replies",
}
PLAIN_LINE_SECONDS = 5
FRAME_SECONDS = 0.09
FIRST_AXIS_SECONDS = 10


@contextmanager
def live_progress(activity: str | None = None) -> Iterator[Callable[[Progress], None]]:
    """Yields the function to call with each update. `activity` is shown in place of the phase."""
    if not sys.stderr.isatty():
        yield _PlainLines(activity).show
        return
    picture = _Picture(activity)
    try:
        yield picture.show
    finally:
        picture.close()


def say(text: str) -> None:
    with suppress(OSError):  # A reader that went away must not end the drill.
        print(without_commands(text, as_python), file=sys.stderr, flush=True)


def status_line(progress: Progress, activity: str | None, terminal: Terminal) -> str:
    doing = terminal.paint(activity or PHASES[progress.phase], "bold")
    if progress.phase == "checking":
        return doing
    if not progress.requests:
        return f"{doing}: {progress.elapsed:.1f} s"
    dropped = terminal.paint(f"{progress.dropped:,} dropped", "bold red" if progress.dropped else "green")
    return f"{doing}: {progress.elapsed:.1f} s, {count(progress.requests, 'request')}, {dropped}"


class _PlainLines:
    def __init__(self, activity: str | None) -> None:
        self._activity = activity
        self._last: Progress | None = None

    def show(self, progress: Progress) -> None:
        last = self._last
        if last and last.phase == progress.phase and progress.elapsed < last.elapsed + PLAIN_LINE_SECONDS:
            return
        self._last = progress
        say(status_line(progress, self._activity, Terminal()))


class _Picture:
    def __init__(self, activity: str | None) -> None:
        from rich.console import Console
        from rich.live import Live

        self._activity = activity
        self._live = Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._checking = _PlainLines(activity)
        self._drawn_at = -FRAME_SECONDS
        self._dropped = 0
        self._drops: list[tuple[float, float]] = []

    def show(self, progress: Progress) -> None:
        from rich.text import Text

        if progress.phase == "checking":  # A confirmation prompt may follow, and must not be drawn over.
            self._checking.show(progress)
            return
        if progress.dropped > self._dropped:
            self._drops.append((progress.elapsed, progress.dropped - self._dropped))
            self._dropped = progress.dropped
        if progress.elapsed < self._drawn_at + FRAME_SECONDS:
            return
        self._drawn_at = progress.elapsed
        terminal = Terminal.of(sys.stderr)
        timeline = Timeline.over(progress.elapsed, 0.1)
        if progress.requests:
            drops = {"": timeline.sums(self._drops)}
            timeline.charts = [Chart("dropped", "drops", drops, f"{self._dropped:,}")]
        timeline.tracks = pod_tracks(progress.pods, timeline.duration)
        axis = FIRST_AXIS_SECONDS
        while axis < progress.elapsed:
            axis *= 2
        (scaled,) = on_one_scale([timeline])
        picture = draw(scaled and replace(scaled, axis_seconds=axis), terminal)
        lines = [status_line(progress, self._activity, terminal), "", *picture]
        self._live.start()
        self._live.update(Text.from_ansi("\n".join(lines), no_wrap=True), refresh=True)

    def close(self) -> None:
        self._live.stop()
