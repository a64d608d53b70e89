"""A threaded server with one trait, named by its argument, that can mislead a drill."""

import itertools
import os
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TRAIT = sys.argv[1]
STARTED = time.monotonic()
stopping, one_at_a_time = threading.Event(), threading.Lock()
numbers, open_requests, recent = itertools.count(), set(), []


def work():
    """Take the handler's time, and give its status and body."""
    now = time.monotonic()
    if TRAIT == "one-at-a-time":
        with one_at_a_time:
            time.sleep(1.5)
    elif TRAIT in ("rare-long-replies", "rare-long-replies-cut") and next(numbers) % 40 == 20:
        time.sleep(3)
    elif TRAIT == "slow-at-first":
        time.sleep(max(0, STARTED + 7 - now))
    time.sleep(0.003)
    recent[:] = [now, *(each for each in recent if each > now - 1)]
    if TRAIT == "rate-limit" and len(recent) > 40:
        return 429, b""
    return 200, b"error" if TRAIT == "error-in-body" and stopping.is_set() else b"fine"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.0" if TRAIT in ("no-length", "stops-accepting") else "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        open_requests.add(self)
        status, body = work()
        self.send_response(status)
        if TRAIT != "no-length":
            self.send_header("Content-Length", str(len(body)))
        if stopping.is_set():
            self.send_header("Connection", "close")
        self.end_headers()
        time.sleep(3 * (TRAIT == "no-length"))
        self.wfile.write(body)
        open_requests.remove(self)

    def log_message(self, *args):
        pass


ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
while not stopping.wait(0.01):  # Another thread can take the signal, which wakes no wait.
    pass
if TRAIT == "no-length":
    os._exit(0)
server.shutdown()
time.sleep(6 * (TRAIT == "stops-accepting"))
server.socket.close()
time.sleep(1)
while open_requests and TRAIT != "rare-long-replies-cut":
    time.sleep(0.01)
os._exit(0)
