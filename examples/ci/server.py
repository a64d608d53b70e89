"""A small service that stops in order when SIGTERM reaches it."""

import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

stopping = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10  # An idle connection holds up the exit for no longer than this.

    def do_GET(self) -> None:
        time.sleep(0.05)
        self.send_response(200)
        self.send_header("Content-Length", "3")
        if stopping.is_set():
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"ok\n")


class Server(ThreadingHTTPServer):
    daemon_threads = False  # Closing the server waits for open requests.
    request_queue_size = 128


signal.signal(signal.SIGTERM, lambda *_: stopping.set())
with Server(("", 8080), Handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # The signal may land on another thread, and Python runs its handler only when this one wakes.
    while not stopping.wait(0.1):
        pass
    time.sleep(2)  # Kept-alive clients learn from `Connection: close` to go elsewhere.
    server.shutdown()
