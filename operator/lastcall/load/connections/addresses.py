"""Where a route's new connections go. Names are resolved in the background, so DNS delays no request."""

import asyncio
import random
import socket
from contextlib import suppress
from ipaddress import ip_address

from lastcall.model.errors import EnvironmentFailedError, InputError

Address = tuple[str, int]

REFRESH_SECONDS = 2
LOOKUP_SECONDS = 15
CONNECT_SECONDS = 1.5


def split_address(address: str) -> Address:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


async def try_connect(address: Address, timeout: float) -> None:
    """Open a connection and close it again. Raises OSError, of which TimeoutError is one."""
    async with asyncio.timeout(timeout):
        transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, *address)
    transport.close()


class Addresses:
    def __init__(self, entries: list[Address]) -> None:
        self._found: dict[Address, list[Address]] = {}
        self._reachable: set[Address] = set()
        self.replace(entries)

    def replace(self, entries: list[Address]) -> None:
        self._names = [entry for entry in entries if not _is_numeric(entry[0])]
        self._numeric = [entry for entry in entries if entry not in self._names]
        self._update()

    def pick(self) -> Address | None:
        return random.choice(self._current) if self._current else None

    async def resolve(self) -> None:
        for name in self._names:
            self._found[name] = await self._usable(await _look_up(*name))
        self._update()

    async def keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            # If a lookup fails, keep the last answer, as a client's cache does.
            with suppress(EnvironmentFailedError):
                await self.resolve()

    def _update(self) -> None:
        self._current = self._numeric + [found for name in self._names for found in self._found.get(name, [])]

    async def _usable(self, found: list[Address]) -> list[Address]:
        """Clients skip an address that never answers, such as ::1 for a server that has only IPv4."""
        if len(found) > 1:
            await asyncio.gather(*(self._try(address) for address in found if address not in self._reachable))
        return [address for address in found if address in self._reachable] or found

    async def _try(self, address: Address) -> None:
        with suppress(OSError):
            await try_connect(address, CONNECT_SECONDS)
            self._reachable.add(address)


async def _look_up(host: str, port: int) -> list[Address]:
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            records = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise EnvironmentFailedError(f"the name {host} does not resolve") from None
    return list({(str(record[4][0]), port): None for record in records})


def _is_numeric(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
