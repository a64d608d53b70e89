"""Running rounds of `lastcall prove` on stderr: a line each on a terminal, and their phases elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lastcall.model.prove import ProveProgress
from lastcall.report.text.live import say, status_line
from lastcall.report.text.run import round_lines
from lastcall.report.text.terminal import Terminal
from lastcall.report.view import Round
from lastcall.report.views import drill
from lastcall.report.words import printable

# Drawing takes CPU from the drills.
FRAMES_PER_SECOND = 4


@contextmanager
def live_rounds(*, several: bool) -> Iterator[Callable[[ProveProgress], None]]:
    """Yields the function to call with each piece of news. With `several`, each line names its workload."""
    rounds = _Rounds(several)
    if not sys.stderr.isatty():
        yield rounds.show_plainly
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(
        console=Console(stderr=True),
        get_renderable=lambda: Text.from_ansi("\n".join(rounds.running_lines()), no_wrap=True),
        refresh_per_second=FRAMES_PER_SECOND,
        transient=True,
        redirect_stdout=False,
    ):
        yield rounds.show


class _Rounds:
    def __init__(self, several: bool) -> None:
        self._several, self._terminal = several, Terminal.of(sys.stderr)
        self._running: dict[str, ProveProgress] = {}

    def show(self, news: ProveProgress) -> None:
        if not news.result:
            self._running[self._name(news)] = news
            return
        self._running.pop(self._name(news), None)
        title = f"{news.target.name}: {news.title}" if self._several else news.title
        # What the seal blocks, it blocks in every copy, and the report says so once.
        told = news.result.reasons if news.result.seal and news.result.seal.blocked else ()
        finished = Round(news.number, title, drill.view(news.result))
        say("\n".join(round_lines(finished, self._terminal, told)))

    def show_plainly(self, news: ProveProgress) -> None:
        last = self._running.get(self._name(news))
        self.show(news)
        if not news.result and not news.drill:
            say(f"{self._name(news)}: starting a copy: {printable(news.title)}")
        elif news.drill and news.drill.phase != (last.drill.phase if last and last.drill else "checking"):
            say(f"{self._name(news)}: {status_line(news.drill, None, self._terminal)}")

    def running_lines(self) -> Iterator[str]:
        # Another thread draws, while rounds come and go.
        for name, news in self._running.copy().items():
            begun = news.drill if news.drill and news.drill.phase != "checking" else None
            status = status_line(begun, None, self._terminal) if begun else "Starting a copy"
            yield f"{name}  {status}  {self._terminal.paint(printable(news.title), 'dim')}"

    def _name(self, news: ProveProgress) -> str:
        return f"{news.target.name}, round {news.number}" if self._several else f"Round {news.number}"
