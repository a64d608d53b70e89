"""The least that Python can spend on load: it sends at a steady rate, and parses and records nothing.

Arguments: URL, `reused` or `fresh`, requests per second, seconds, connections. Prints the number of replies.
"""

import asyncio
import sys
from collections import deque
from time import monotonic
from urllib.parse import urlsplit

import uvloop

BATCH_SECONDS = 0.002
URL, KEPT_ALIVE = urlsplit(sys.argv[1]), sys.argv[2] == "reused"
RATE, SECONDS, CONNECTIONS = map(float, sys.argv[3:])
REQUEST = b"GET / HTTP/1.1\r\nHost: web\r\n" + (b"\r\n" if KEPT_ALIVE else b"Connection: close\r\n\r\n")
idle = deque()
replies = 0


class Client(asyncio.Protocol):
    def connection_made(self, transport):
        self.write = transport.write
        self.write(REQUEST)

    def data_received(self, data):
        global replies
        replies += 1
        if KEPT_ALIVE:
            idle.append(self)


async def main():
    connect, began, sent = asyncio.get_running_loop().create_connection, monotonic(), 0
    async with asyncio.TaskGroup() as tasks:
        while (elapsed := monotonic() - began) < SECONDS:
            while sent < elapsed * RATE:
                if not KEPT_ALIVE or sent < CONNECTIONS:
                    tasks.create_task(connect(Client, URL.hostname, URL.port))
                elif idle:
                    idle.popleft().write(REQUEST)
                else:
                    break
                sent += 1
            await asyncio.sleep(BATCH_SECONDS)
    print(replies)


if __name__ == "__main__":
    uvloop.run(main())
