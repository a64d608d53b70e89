"""What the kernel knows about a TCP connection. Outside Linux the answers are False and 0."""

import asyncio
import fcntl
import socket
import struct
import sys
import termios
from contextlib import suppress

# tcpi_min_rtt in Linux's struct tcp_info, in microseconds.
_MIN_RTT = struct.Struct("148xI")


def has_unacknowledged(transport: asyncio.BaseTransport) -> bool:
    """Whether the other side has yet to acknowledge something that we wrote."""
    with suppress(OSError, ValueError):
        if sys.platform == "linux" and (raw := transport.get_extra_info("socket")):
            return any(fcntl.ioctl(raw.fileno(), termios.TIOCOUTQ, bytes(4)))
    return False


def round_trip_seconds(transport: asyncio.BaseTransport) -> float:
    """The network's own share of a reply's time."""
    with suppress(OSError, struct.error):
        if sys.platform == "linux" and (raw := transport.get_extra_info("socket")):
            info = raw.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _MIN_RTT.size)
            return float(_MIN_RTT.unpack(info)[0] / 1e6)
    return 0
