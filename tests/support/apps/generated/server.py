"""A threaded server whose ways are set by the variables of tests/support/generated_servers.py."""

import contextlib
import os
import signal
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENDING, FRAMING, KEEP_ALIVE = os.environ["ENDING"], os.environ["FRAMING"], os.environ["KEEP_ALIVE"] == "1"
HANDLER, LISTEN_AFTER, FAIL_FOR = (
    float(os.environ[name]) for name in ("HANDLER", "LISTEN_AFTER", "FAIL_FOR")
)
stopping, lock = threading.Event(), threading.Lock()
idle, connections = set(), set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections.add(self.connection)
        with contextlib.suppress(OSError):
            super().handle()
        connections.discard(self.connection)

    def parse_request(self):
        with lock:
            idle.discard(self.connection)
        return super().parse_request()

    def do_GET(self):
        probe = self.path == "/readyz"
        self.send_response(200 if probe or time.monotonic() > listening + FAIL_FOR else 503)
        parts = [b"half", b"whole"]
        if FRAMING == "length":
            self.send_header("Content-Length", "9")
        elif FRAMING == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
            parts = [b"4\r\nhalf\r\n", b"5\r\nwhole\r\n0\r\n\r\n"]
        if stopping.is_set() or not KEEP_ALIVE:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(parts[0])
        if HANDLER and not probe:
            time.sleep(HANDLER)
        self.wfile.write(parts[1])
        with lock:
            idle.add(self.connection)
            self.close_connection |= stopping.is_set()

    def log_message(self, *args):
        pass


def close(sockets):
    for each in list(sockets):
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


signalled = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: ENDING == "ignore" or signalled.set())
time.sleep(LISTEN_AFTER)
ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer((os.environ.get("HOST", ""), int(os.environ["PORT"])), Handler)
listening = time.monotonic()
threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
while not signalled.wait(0.02):  # Another thread can take the signal, which wakes no wait.
    pass
if ENDING != "exit":
    server.shutdown()
    server.socket.close()
if ENDING == "close":
    close(connections)
    time.sleep(0.2)
elif ENDING == "drain":
    with lock:
        stopping.set()
        close(idle)
    while connections:
        time.sleep(0.01)
os._exit(0)
