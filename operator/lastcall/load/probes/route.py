"""Sends one request through a route, to check that the route works. It is not counted."""

import asyncio
from time import monotonic

from lastcall.load.connections.connection import Connection, Times
from lastcall.load.connections.failures import Failure
from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pool import Pool, Target
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.wire import Answer


class _SingleRequest(Pool):
    answer: Answer

    def served(self, connection: Connection, times: Times) -> None:
        self.answer = Answer(served=True, status=connection.status, server=connection.server_header())

    def dropped(self, connection: Connection, times: Times, failure: Failure) -> None:
        self.answer = Answer(
            served=False, status=failure.status, detail=_describe(failure), location=failure.location
        )

    def unsent(self, reason: str) -> None:
        self.answer = Answer(served=False, detail=reason)


async def check(target: Target) -> Answer:
    try:
        await target.addresses.resolve()
    except EnvironmentFailedError as error:
        return Answer(served=False, detail=str(error))
    network = Network()
    pool = _SingleRequest(network, target, "fresh")
    deadlines = asyncio.create_task(network.enforce_deadlines(target.request.timeout))
    try:
        now = monotonic()
        pool.send((now, now))
        await network.drain()
    finally:
        deadlines.cancel()
        network.close()
    return pool.answer


def _describe(failure: Failure) -> str:
    if failure.status:
        return f"status {failure.status}" + (f" ({failure.detail})" if failure.detail else "")
    return f"timeout ({failure.detail})" if failure.outcome == "timeout" else failure.detail
