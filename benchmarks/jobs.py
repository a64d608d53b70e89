"""What it costs to follow jobs: log lines go through a drill's splitter, reader and ledger.

Each figure is CPU time, beside that of splitting the same log and searching each line for one pattern.
"""

import re
import sys
import tracemalloc
from pathlib import Path
from time import process_time

from lastcall.jobs.ledger import Ledger, Line
from lastcall.jobs.patterns import LineSplitter, reader_for
from lastcall.model.jobs import JobOptions

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchmarks.controller import print_row

LINES = 200_000
RATE = 10_000
CHUNK_JOBS = 250
OWN = JobOptions(started=r"job (\S+) started", done=r"job (\S+) done")
CELERY = "[2026-01-05 10:00:00,000: INFO/MainProcess] Task shop.bill[{0:036}] "
ACCESS = '10.0.0.1 - - [05/Jan/2026:10:00:00] "GET /orders/{0} HTTP/1.1" 200 512 "-" "curl/8" time: 0.003\n'
LOGS = {
    "Celery's jobs": (JobOptions(), f"{CELERY}received\n{CELERY}succeeded in 0.001s: None\n"),
    "Jobs by your patterns": (OWN, "INFO job {0:036} started\nINFO job {0:036} done\n"),
    "Other lines": (JobOptions(), ACCESS * 2),
    "Other lines, with your patterns": (OWN, ACCESS * 2),
}


def follow(options, chunks):
    ledger, splitter, read = Ledger(), LineSplitter(), reader_for(options)
    for time, chunk in enumerate(chunks):
        signs = filter(None, map(read, splitter.feed(chunk)))
        ledger.read("pod", "main", [Line(time, sign) for sign in signs])


def search(chunks):
    pattern = re.compile(rb"job (\S+) done")
    for chunk in chunks:
        for line in chunk.splitlines():
            pattern.search(line)


def cpu_seconds(work, *args):
    began = process_time()
    work(*args)
    return process_time() - began


def main():
    print_row("Log", f"Share of a core at {RATE:,} lines/s", "Against one search", "Peak MB")
    print_row("---", *["---:"] * 3)
    for name, (options, text) in LOGS.items():
        firsts = range(0, LINES // 2, CHUNK_JOBS)
        chunks = ["".join(map(text.format, range(first, first + CHUNK_JOBS))).encode() for first in firsts]
        took, least = cpu_seconds(follow, options, chunks), cpu_seconds(search, chunks)
        tracemalloc.start()
        follow(options, chunks)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print_row(name, f"{took / LINES * RATE:.0%}", f"{took / least:.0f}x", f"{peak:.1f}")


if __name__ == "__main__":
    main()
