"""The name server of a sealed copy, on loopback, in front of a stand-in for the cluster's."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.load.runner.name_server import Names, NameServer, read_question

SEARCHES = ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local", "corp.example"]
RECORD = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 5, 4) + bytes([127, 0, 0, 9])


def tries(name):
    """The questions that a pod's resolver can ask for a name."""
    return [*(f"{name}.{each}" for each in SEARCHES), name]


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("redis", "redis"),
        ("redis.shop", "redis"),
        ("redis.shop.svc", "redis"),
        ("redis.shop.svc.cluster.local", "redis"),
        ("db.data.svc.cluster.local", "db.data"),
        ("db.corp.example", "db.corp.example"),
    ],
)
def test_each_spelling_of_a_name_is_reported_as_one_that_connects_it(name, short):
    assert {Names([], SEARCHES).short(each) for each in tries(name) if "." in each} - {
        f"{name}.corp.example"
    } == {short}
    assert Names([short], SEARCHES).allows(f"{name}.shop.svc.cluster.local")
    assert Names([short], SEARCHES).allows(name)


@pytest.mark.parametrize(
    ("connected", "asked", "allowed"),
    [
        ("redis", "redis-0.redis.shop.svc.cluster.local", True),
        ("db.data", "_pg._tcp.db.data.svc.cluster.local", True),
        ("redis", "master.redis.svc.cluster.local", False),
        ("redis", "redis.other.svc.cluster.local", False),
        ("redis", "my-redis.shop.svc.cluster.local", False),
        ("shop", "redis.shop.svc.cluster.local", False),
        ("db.corp.example", "db.shop.svc.cluster.local", False),
        ("example.com", "db.example.com", False),
    ],
)
def test_a_connected_name_opens_nothing_else(connected, asked, allowed):
    assert Names([connected], SEARCHES).allows(asked) == allowed


@given(st.binary(max_size=40))
def test_any_bytes_are_a_question_or_refused(rest):
    query = question("")[:12] + rest
    with suppress(ValueError):
        assert read_question(query)[1] <= len(query)


def question(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", 77, 0x0100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


class Upstream(NameServer):
    def __init__(self):
        super().__init__(Names([], []), ("", 0), print)
        self.asked = []

    async def _answer(self, query, *_):
        self.asked.append(read_question(query)[0])
        return query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0) + query[12:] + RECORD


@asynccontextmanager
async def listening(server):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    async with await server.listen(*address):
        yield address
    server.close()


async def by_datagram(address, query):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.setblocking(False)
        client.sendto(b"noise", address)
        client.sendto(query, address)
        return await asyncio.get_running_loop().sock_recv(client, 512)


async def by_stream(address, query):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(len(query).to_bytes(2) + query)
    answer = await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
    writer.close()
    return answer


@pytest.mark.parametrize("ask", [by_datagram, by_stream])
async def test_only_a_connected_name_reaches_the_clusters_name_server(ask):
    upstream, reports = Upstream(), []
    async with (
        listening(upstream) as behind,
        listening(NameServer(Names(["db"], SEARCHES), behind, reports.append)) as address,
    ):
        found = await ask(address, question("DB.shop.svc.cluster.local"))
        refused = await ask(address, question("redis.shop.svc.cluster.local"))
        await ask(address, question("1.0.0.127.in-addr.arpa"))

    assert found.endswith(RECORD)
    assert refused == struct.pack("!2H", 77, 0x8583) + question("redis.shop.svc.cluster.local")[4:]
    assert upstream.asked == ["db.shop.svc.cluster.local"]
    assert [(each.name, each.client, each.found) for each in reports] == [
        ("db", "127.0.0.1", True),
        ("redis", "127.0.0.1", False),
    ]
