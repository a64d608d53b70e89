"""A worker on a Redis list. At SIGTERM it will `finish` its job, `drop` it, or `put-back`."""

import signal
import sys

import work

job, stopping = None, False


def stop(*_):
    global stopping
    stopping = True
    if sys.argv[1] == "put-back" and job:
        work.store.lpush(work.QUEUE, job)
    if sys.argv[1] != "finish":
        sys.exit(0)


signal.signal(signal.SIGTERM, stop)
work.ready()
while not stopping:
    if found := work.store.blpop(work.QUEUE, 1):
        job = found[1].decode()
        print(f"job {job} started", flush=True)
        work.run(job)
        print(f"job {job} done", flush=True)
        job = None
