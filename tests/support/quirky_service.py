"""A small service with a breaker, and the quirks that its arguments name. Run as a script."""

import http.client
import os
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

QUIRKS = set(sys.argv[1:])
MAX_FAILURES, TIMEOUT_SECONDS = int(os.environ.get("MAX_FAILURES", 4)), 1
WARM_UP_SECONDS = float(os.environ.get("WARM_UP_SECONDS", 0))
OPEN_SECONDS = 3600 if "stays-open" in QUIRKS else 0.5
RETRY_DELAYS = [float(delay) for delay in os.environ.get("RETRY_DELAYS", "").split()]
lock = threading.Lock()
failures, open_until, cached = 0, 0, None
warm_at = time.monotonic() + WARM_UP_SECONDS


def fetch(path="/items/7"):
    connection = http.client.HTTPConnection(os.environ["STOCK_ADDRESS"], timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        body = reply.read()
    except ConnectionRefusedError:
        if "crashes-when-refused" in QUIRKS:
            os._exit(1)
        raise
    finally:
        connection.close()
    if reply.status != 200 or ("needs-real-replies" in QUIRKS and b"/items/7" not in body):
        raise OSError(reply.status)
    return body


def fetch_with_retries():
    """Inside the breaker, unlike the demo's."""
    for delay in RETRY_DELAYS:
        with suppress(OSError):
            return fetch()
        time.sleep(delay)
    return fetch()


def guarded():
    global failures, open_until, cached
    if cached and "caches" in QUIRKS:
        return cached
    with lock:
        if time.monotonic() < open_until:
            raise OSError("open")
        if open_until:
            open_until = float("inf")  # until this trial ends
    try:
        cached = fetch_with_retries()
    except OSError:
        with lock:
            failures += 1
            if failures >= MAX_FAILURES and time.monotonic() > warm_at:
                open_until = time.monotonic() + OPEN_SECONDS
        raise
    failures = open_until = 0
    return cached


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            guarded()
            status = 200
        except OSError:
            status = 200 if "falls-back" in QUIRKS else 503
        self.send_response(status)
        self.end_headers()

    def log_message(self, *args):
        pass


def poll(path, seconds):
    while True:
        with suppress(OSError):
            fetch(path)
        time.sleep(seconds)


if __name__ == "__main__":
    for quirk, how in {"polls-health": ("/health", 0.5), "polls-the-same-path": ("/items/7", 0.01)}.items():
        if quirk in QUIRKS:
            threading.Thread(target=poll, args=how, daemon=True).start()
    server = HTTPServer if "one-at-a-time" in QUIRKS else ThreadingHTTPServer
    server.request_queue_size = 128
    server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
