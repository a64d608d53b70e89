"""Sends 50 requests a second to a host until stdin closes, and prints the seconds of traffic that it lost.

Half of them open a connection and half reuse one. It shares no code with lastcall's runner.
"""

import http.client
import select
import sys
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

idle, failures_by_second = deque(), defaultdict(list)


def get(*, reuse):
    failures = failures_by_second[int(time.monotonic())]
    try:
        connection = (idle if reuse else deque()).popleft()
    except IndexError:
        connection = http.client.HTTPConnection(sys.argv[1], timeout=5)
    try:
        connection.request("GET", "/")
        reply = connection.getresponse()
        reply.read()
    except (OSError, http.client.HTTPException) as error:
        failures.append(error)
        return
    failures.append(reply.status >= 400)
    if reuse:
        idle.append(connection)
    else:
        connection.close()


print("sending", flush=True)
with ThreadPoolExecutor(300) as pool:
    while not select.select([sys.stdin], [], [], 0.04)[0]:
        pool.submit(get, reuse=False)
        pool.submit(get, reuse=True)
print(sum(sum(map(bool, each)) / len(each) for each in failures_by_second.values()))
