"""The lines of well-known workers, in the formats of their releases."""

import pytest

from lastcall.jobs.patterns import LONGEST_ID, LONGEST_LINE, LineSplitter, reader_for
from lastcall.model.jobs import JobOptions

SIDEKIQ_6 = "2026-01-05T10:00:00.000Z pid=1 tid=gq class=Shop::Bill jid=ab12"
SIDEKIQ_8 = "\x1b[1;34mINFO \x1b[0m 2026-01-05T10:00:00.000Z pid=1 tid=gq jid=ab12 class=Shop::Bill"
SIDEKIQ_JSON = '{"ts":"2026-01-05","pid":1,"tid":"gq","lvl":"INFO","msg":"%s","ctx":{"jid":"ab12"}}'
CELERY = "[2026-01-05 10:00:00,000: INFO/MainProcess] Task shop.bill[ab12]"


@pytest.mark.parametrize(
    ("worker", "started", "ended", "end"),
    [
        ("Celery", f"{CELERY} received", f"{CELERY} succeeded in 1.0s: None", "done"),
        ("Celery", f"{CELERY} received", f"{CELERY} retry: Retry in 180s", "failed"),
        ("RQ", "10:00:00 mail: shop.send('a (b)') (ab12)", "10:00:01 mail: Job OK (ab12)", "done"),
        (
            "RQ",
            "10:00:00 Worker 9f: \x1b[32mmail\x1b[39;49;00m: Send the bill (ab12)",
            "10:00:01 Worker 9f: job ab12: exception raised while executing (shop.send)",
            "failed",
        ),
        ("Sidekiq", f"{SIDEKIQ_6} INFO: start", f"{SIDEKIQ_6} elapsed=1.0 INFO: done", "done"),
        ("Sidekiq", f"{SIDEKIQ_8}: start", f"{SIDEKIQ_8} elapsed=1.0: fail", "failed"),
        ("Sidekiq", SIDEKIQ_JSON % "start", SIDEKIQ_JSON % "done", "done"),
    ],
)
def test_a_jobs_start_and_end_are_recognised(worker, started, ended, end):
    signs = map(reader_for(JobOptions()), (started.encode(), ended.encode()))

    assert [(each.dialect.name, each.kind, each.id) for each in signs] == [
        (worker, "taken", "ab12"),
        (worker, end, "ab12"),
    ]


def test_a_huge_line_is_held_only_by_its_ends():
    splitter = LineSplitter()

    lines = [
        line for chunk in (b"job a ", *[b"x" * 2**20] * 20, b" done\r\n") for line in splitter.feed(chunk)
    ]

    assert [(line[:6], line[-5:], len(line)) for line in lines] == [(b"job a ", b" done", LONGEST_LINE + 1)]


def test_long_ids_are_cut_and_stay_apart():
    read = reader_for(JobOptions(started=r"start (\S+)", done=r"end (\S+)"))

    ids = {read(b"start " + b"\xff" * 500 + last).id for last in (b"1", b"2")}

    assert [len(each) for each in ids] == [LONGEST_ID] * 2
