"""The job that every test worker runs. It writes to a ledger in Redis, which lastcall does not read."""

import os
import time
from pathlib import Path

import redis

QUEUE = os.environ.get("QUEUE", "")
REDIS = os.environ.get("REDIS_URL", "redis://broker")
store = redis.Redis.from_url(REDIS)
# Jobs are long in the pods that a drill stops, so that the stop finds one open, and short in those after.
SECONDS = float(
    os.environ.get("NEW_SECONDS", 1) if os.environ.get("RESTARTED") else os.environ.get("SECONDS", 1)
)


def run(job):
    store.rpush(f"{QUEUE}:started", job)
    time.sleep(SECONDS)
    store.rpush(f"{QUEUE}:done", job)


def ready(**_):
    Path("/tmp/ready").touch()
