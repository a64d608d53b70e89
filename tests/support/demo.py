"""The demo as a real process, and a scripted server for it to call."""

import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from lastcall.drill.running.process import free_port

COMMAND = [sys.executable, "-m", "lastcall.demo"]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def accepts(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


class Demo:
    def __init__(self, process, port, log):
        self.process, self.port, self._log = process, port, log
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=30)

    def log(self):
        return Path(self._log.name).read_text()

    def begin(self, path):
        """Send a request that the server has surely read, and return its reply as a file."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=30) as connection:
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: demo\r\n\r\n".encode())
            self.client.get("/healthz", headers={"Connection": "close"})
            return connection.makefile("rb")


@contextmanager
def running_demo(**settings):
    port = free_port()
    env = {**os.environ, "HOST": "127.0.0.1", "PORT": str(port)}
    env |= {name: str(value) for name, value in settings.items()}
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(COMMAND, env=env, stderr=log) as process:
        demo = Demo(process, port, log)
        try:
            wait_for(lambda: "listening" in demo.log() or process.poll() is not None)
            assert process.poll() is None, demo.log()
            yield demo
        finally:
            demo.client.close()
            process.kill()


def reply(status=200, body=b"{}", headers=""):
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


class Scripted(socketserver.ThreadingTCPServer):
    """`answer(head)` gives the bytes to send; without a whole reply among them the connection closes."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        self.answer = lambda head: reply()
        self.requests = []  # (the peer's port, the head and body as text)


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        while head := b"".join(iter(lambda: self.rfile.readline().removeprefix(b"\r\n"), b"")).decode():
            length = head.lower().partition("content-length:")[2].split("\r")[0]
            self.server.requests.append(
                (self.client_address[1], head + self.rfile.read(int(length or 0)).decode())
            )
            answer = self.server.answer(head)
            self.wfile.write(answer)
            if not answer.endswith(b"}"):
                return


@contextmanager
def scripted_server():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
