"""How a request can fail, and which failures are the runner's own."""

import errno
import os
import re
import ssl
from collections.abc import Mapping
from typing import NamedTuple

from lastcall.model.traffic import Outcome

NO_DESCRIPTORS = "no file descriptors left"
TOO_FAST = "replies came faster than it could read them"
_RUNNER_ERRORS = {
    errno.EMFILE: NO_DESCRIPTORS,
    errno.ENFILE: NO_DESCRIPTORS,
    errno.EADDRNOTAVAIL: "no local port or address free",
    errno.EADDRINUSE: "no local port or address free",
    errno.EAGAIN: "no local port or address free",
    errno.ENOBUFS: "no memory for sockets",
    errno.ENOMEM: "no memory for sockets",
}
_OUTCOMES: dict[int | None, Outcome] = {
    errno.ECONNREFUSED: "refused",
    errno.ETIMEDOUT: "timeout",
    errno.ECONNRESET: "reset",
    errno.ECONNABORTED: "reset",
    errno.ENOTCONN: "reset",
    errno.EPIPE: "reset",
    None: "reset",
}
_PROXY_ERROR = re.compile(rb";\s*error=([a-z0-9_]{1,40})\b")
_PROXY_RECEIVED = re.compile(rb";\s*(received-status=\d{3})\b")


class Failure(NamedTuple):
    outcome: Outcome
    detail: str = ""
    status: int | None = None
    idle_race: bool = False
    location: str | None = None
    unread: bool = False


CONNECT_TIMEOUT = Failure("timeout", "connect")


def runner_fault(error: OSError) -> str | None:
    """The reason, if the error comes from the runner's own limits and not from the service."""
    return None if isinstance(error, ssl.SSLError) else _RUNNER_ERRORS.get(error.errno or 0)


def connect_failure(error: OSError) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure("garbled", f"TLS certificate: {error.verify_message}")
    if isinstance(error, ssl.SSLError):
        return Failure("reset" if isinstance(error, ssl.SSLEOFError) else "garbled", f"TLS: {error.reason}")
    outcome = _OUTCOMES.get(error.errno, "unreachable")
    return CONNECT_TIMEOUT if outcome == "timeout" else Failure(outcome, describe_end(error))


def describe_end(error: Exception | None) -> str:
    """Why a connection ended. It never quotes data that was sent or received."""
    if isinstance(error, ssl.SSLError):
        return f"TLS: {error.reason}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "connection closed"


def status_failure(status: int, headers: Mapping[bytes, bytes]) -> Failure:
    """`headers` has lower-case names."""
    proxy_status = headers.get(b"proxy-status", b"")
    found = _PROXY_ERROR.search(proxy_status) or _PROXY_RECEIVED.search(proxy_status)
    # A redirect's query can carry the request's credentials back.
    location = re.match(rb"[!-\"$->@-~]{1,200}", headers.get(b"location", b""))
    return Failure(
        "502" if status == 502 else "status",
        found[1].decode() if found else "",
        status,
        location=location[0].decode() if location else None,
    )
