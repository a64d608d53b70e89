"""HTTP/1.1, one request at a time."""

from contextlib import suppress
from functools import lru_cache
from time import monotonic
from typing import Any

from lastcall.load.connections.connection import FIRST, Connection, Times
from lastcall.load.connections.expected_text import TextSearch
from lastcall.load.connections.failures import Failure, describe_end, status_failure
from lastcall.load.connections.request import Request

try:
    from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser
except ImportError:  # on a stock Python image
    from lastcall.load.connections.h11_parser import (  # type: ignore[assignment]
        HttpParserError,
        HttpParserUpgrade,
        HttpResponseParser,
    )

MAX_HEAD_BYTES = 65_536


class Head:
    """A reply's status and headers. Parsing them is slow, so it is done only when they are needed."""

    def __init__(self, data: bytes) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self._parser = _lenient_parser(self)
        with suppress(HttpParserError, HttpParserUpgrade):
            self._parser.feed_data(data[:MAX_HEAD_BYTES])

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            name = name.lower()
            self.headers[name] = self.headers[name] + b", " + value if name in self.headers else value

    def on_headers_complete(self) -> None:
        if not _is_interim(status := self._parser.get_status_code()):
            self.status = self.status or status

    @property
    def runs_until_close(self) -> bool:
        chunked = b"chunked" in self.headers.get(b"transfer-encoding", b"").lower()
        return bool(self.status) and not chunked and b"content-length" not in self.headers


class _HeadersOnly:
    """The reply to a HEAD announces a body that never comes, which the parser cannot be told."""

    def __init__(self, connection: "HttpConnection") -> None:
        self.on_headers_complete = connection.on_message_complete


class HttpConnection(Connection):
    default_headers: tuple[tuple[str, str], ...] = (("accept", "*/*"),)
    _bytes_not_kept = 0

    def begin(self) -> None:
        self._message = encode(self.request, self.default_headers, self.keep_alive)
        self._expected = self.request.expected
        self._bodiless = self.request.method == "HEAD"
        self._received = b""
        self._search: TextSearch | None = None
        if self.request.expected_text:
            # The parser hands over bodies only if this callback exists, and they cost time.
            self._search = TextSearch(self.request.expected_text)
            self.on_body = self._search.feed
        self._parser = self._new_parser()
        self.transport.write(self._message)

    def send(self, times: Times) -> None:
        self.requests[FIRST] = times
        if self._bodiless:
            self._parser = self._new_parser()
        self.transport.write(self._message)

    def data_received(self, data: bytes) -> None:
        if not (self.requests or self.stream):
            # Data without a request, like the 408 with which some servers end an idle connection.
            self.close()
            return
        if len(self._received) < MAX_HEAD_BYTES:
            self._received += data
            if len(self._received) >= MAX_HEAD_BYTES and self.requests and not Head(self._received).status:
                self.fail(
                    Failure("garbled", f"no HTTP/1.1 head in the reply's first {MAX_HEAD_BYTES >> 10} KiB")
                )
                return
        else:
            self._bytes_not_kept += len(data)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            if not self.ended:
                self.fail(Failure("garbled", "the reply is not HTTP/1.1"))

    def on_message_complete(self) -> None:
        status = self._parser.get_status_code()
        if status < 200 and _is_interim(status):
            return
        if self.requests:
            self._finish_request(status)
            if self.keep_alive and self._parser.should_keep_alive():
                self.owner.available(self)
                return
        self.keep_alive, self.dismissed = False, True
        self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # The parser refers back to this object. Without that cycle both are freed at once.
        vars(self).pop("_parser", None)

    def announce_close(self) -> bool:
        return not self.keep_alive

    def server_header(self) -> str:
        return Head(self._received).headers.get(b"server", b"")[:100].decode("latin-1")

    def lost(self, error: Exception | None) -> None:
        if not self.requests:
            return
        head = Head(self._received)
        if head.runs_until_close and error is None:
            self._finish_unsized(head)
        elif self._received:
            self._fail_midway(head, Failure("cut-body", describe_end(error)))
        else:
            self.fail(self.unanswered(error))

    def time_out(self, key: int) -> None:
        detail = "unfinished reply" if self._received else "no reply"
        self._fail_midway(Head(self._received), Failure("timeout", detail))

    def _finish_request(self, status: int) -> None:
        self.status = status
        failure = self._search.finish(status) if self._search else None
        if status not in self._expected:
            failure = status_failure(status, Head(self._received).headers)
        if failure:
            self.owner.dropped(self, self.requests.pop(FIRST), failure)
        else:
            self.owner.served(self, self.requests.pop(FIRST))
        self._received, self._bytes_not_kept = b"", 0

    def _finish_unsized(self, head: Head) -> None:
        size = len(self._received.partition(b"\r\n\r\n")[2]) + self._bytes_not_kept
        seconds, earlier = monotonic() - self.requests[FIRST][1], self.request.unsized_replies
        self.unsized = True
        if head.status in self._expected:
            if earlier.is_cut(size, seconds):
                self.fail(Failure("cut-body", "it was shorter than every earlier reply"))
                return
            self.may_be_cut = earlier.may_be_cut(size, seconds)
            earlier.add(size, seconds)
        self._finish_request(head.status)

    def _fail_midway(self, head: Head, failure: Failure) -> None:
        """Report an unexpected status in preference to a cut or a timeout of the body."""
        if head.status and head.status not in self._expected:
            failure = status_failure(head.status, head.headers)
        self.fail(failure)

    def _new_parser(self) -> HttpResponseParser:
        return _lenient_parser(_HeadersOnly(self) if self._bodiless else self)


def _lenient_parser(callbacks: Any) -> HttpResponseParser:
    parser = HttpResponseParser(callbacks)
    # Real clients accept these deviations, so they must not count as drops.
    parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True, lenient_chunked_length=True)
    return parser


def _is_interim(status: int) -> bool:
    return 100 <= status < 200 and status != 101


@lru_cache(maxsize=256)
def encode(request: Request, defaults: tuple[tuple[str, str], ...], keep_alive: bool) -> bytes:
    headers = {"host": request.authority, **dict(defaults), **request.headers}
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = str(len(request.body))
    if not keep_alive:
        headers["connection"] = "close"
    lines = "".join(f"{name.title()}: {value}\r\n" for name, value in headers.items())
    return f"{request.method} {request.path} HTTP/1.1\r\n{lines}\r\n".encode() + request.body


CONNECTION = HttpConnection
