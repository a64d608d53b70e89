import io
import os
import pty
import subprocess
import sys

import pytest

from lastcall.model.drill import ContainerTimeline, PodTimeline, Progress
from lastcall.model.traffic import Drop
from lastcall.report.formats.text import compare, render
from lastcall.report.text.live import live_progress
from lastcall.report.text.terminal import Terminal
from lastcall.report.views.pods import pod_tracks
from lastcall.report.words import seconds, share
from tests.support.results import drill, saved


def row(text, name):
    return next(line for line in text.splitlines() if line[2:].startswith(f"{name} "))


def states(**times):
    (track,) = pod_tracks([PodTimeline(name="web", **times)], until=10)
    return [(span.state, span.start, span.end) for span in track.spans]


def test_drops_stand_above_the_pod_that_caused_them():
    text = render(drill())
    assert row(text, "dropped").index("█") == row(text, "web-old").index("░")
    assert row(text, "web-old").startswith("!")
    assert not row(text, "web-new").startswith("!")


def test_drops_are_told_with_their_status_or_error():
    times = {"route": "url", "lane": "fresh", "connected": 4, "planned": 4, "sent": 4, "ended": 4}
    drops = [
        Drop(outcome="garbled", detail="TLS certificate: expired", **times),
        *[Drop(outcome="status", status=503, **times)] * 2,
        Drop(outcome="refused", detail="connection refused", **times),
    ]
    assert row(render(drill(drops=drops)), "Seen as").endswith(
        " HTTP 503 · garbled (TLS certificate: expired)"
    )


def test_ten_drops_in_ten_million_requests_still_show():
    text = render(drill(seconds=100, rate=100_000))
    assert "█" in row(text, "dropped")
    assert "FAIL: 10 of 10,000,000 requests dropped (<0.01%)" in text


@pytest.mark.parametrize("width", [50, 80, 120])
@pytest.mark.parametrize("name", ["drill-failed", "load", "breaker"])
def test_lines_fit_the_terminal(name, width):
    assert max(map(len, render(saved(name), Terminal(width=width)).splitlines())) <= width


def test_of_many_pods_the_suspects_are_shown():
    many = [PodTimeline(name=f"other-{index}", deleted=1) for index in range(300)]
    text = render(drill(pods=many + drill().pods))
    assert row(text, "web-old")
    assert "and 290 more" in text


def test_two_drills_share_a_time_scale():
    text = compare(drill(seconds=10), drill(seconds=20, verdict="pass"))
    before, after = (line for line in text.splitlines() if "restart" in line)
    assert before == after
    assert [line.split()[:2] for line in text.splitlines()[-2:]] == [["Before", "FAIL:"], ["After", "PASS:"]]


def test_a_pod_passes_through_its_states():
    assert states(new=True, created=1, ready=2, deleted=4, listener_closed=6, exited=7, gone=8) == [
        ("starting", 1, 2),
        ("ready", 2, 4),
        ("terminating", 4, 6),
        ("listener closed", 6, 7),
    ]


def test_a_pod_ends_with_its_last_container():
    containers = [
        ContainerTimeline(name="web", serves=True, exited=5, exit_code=0),
        ContainerTimeline(name="logs", exited=8, exit_code=137, killed=True),
    ]
    pod = PodTimeline(name="pod", deleted=4, exited=5, exit_code=0, killed=True, containers=containers)
    text = render(drill(pods=[pod]))
    assert row(text, "pod").index("✕") == row(text, "└ logs").index("✕") > row(text, "└ web").index("✕")


def test_a_deletion_seen_after_the_close_draws_nothing_backwards():
    assert states(deleted=4.1, listener_closed=4, gone=5) == [("ready", 0, 4), ("listener closed", 4, 5)]


def test_a_pod_that_never_became_ready_is_never_drawn_ready():
    assert states(new=True, created=1) == [("starting", 1, 10)]


@pytest.mark.parametrize(
    ("part", "whole", "shown"),
    [(0, 9, "0%"), (1, 10**7, "<0.01%"), (41, 2400, "1.7%"), (9999, 10**4, "99.9%")],
)
def test_a_share_is_never_rounded_to_none_or_all(part, whole, shown):
    assert share(part, whole) == shown


@pytest.mark.parametrize(
    ("value", "shown"), [(0, "0 s"), (0.00042, "0.4 ms"), (0.052, "52 ms"), (12.34, "12.3 s")]
)
def test_times_have_a_fitting_unit(value, shown):
    assert seconds(value) == shown


def test_progress_without_a_terminal_is_a_line_for_each_phase_and_each_five_seconds(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with live_progress() as show:
        for tenth in range(80):
            phase = "baseline" if tenth < 20 else "following"
            show(Progress(phase=phase, elapsed=tenth / 10, requests=tenth * 10, dropped=tenth // 30, pods=[]))
    assert sys.stderr.getvalue().splitlines() == [
        "Measuring a baseline: 0.0 s",
        "Following the rollout: 2.0 s, 200 requests, 0 dropped",
        "Following the rollout: 7.0 s, 700 requests, 2 dropped",
    ]


def test_progress_on_a_terminal_draws_the_pods_and_gives_the_cursor_back():
    script = """
from lastcall.model.drill import PodTimeline, Progress
from lastcall.report.text.live import live_progress
with live_progress() as show:
    show(Progress(phase="following", elapsed=3, requests=300, dropped=4, pods=[PodTimeline(name="[red]web")]))
    raise SystemExit(3)
"""
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    ran = subprocess.run(
        [sys.executable, "-c", script], stderr=terminal, stdout=subprocess.PIPE, env=environment
    )
    drawn = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert (ran.returncode, ran.stdout) == (3, b"")
    assert "4 dropped" in drawn
    assert "[red]web ━━━" in drawn
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l")
