"""The part of httptools' interface that the lanes use, on h11, for a runner with no compiled packages."""

from typing import Any

import h11

# Far above the limit on a reply's head, which the connection enforces with its own message.
MAX_PENDING_BYTES = 2**20
_VERSION_PREFIX = b"HTTP/"
# h11 parses a reply only after it has seen a request, and a 101 only after an offer to upgrade.
_REQUEST = h11.Request(method="GET", target="/", headers=[("host", "-"), ("upgrade", "-")])


class HttpParserError(Exception):
    pass


class HttpParserUpgrade(Exception):  # noqa: N818
    pass


class HttpResponseParser:
    """Calls `on_header`, `on_headers_complete`, `on_body` and `on_message_complete`, where they exist."""

    _head: h11.Response | h11.InformationalResponse

    def __init__(self, callbacks: Any) -> None:
        self._callbacks = callbacks
        self._h11: h11.Connection | None = None
        self._start = b""

    def set_dangerous_leniencies(self, **_: bool) -> None:
        """h11 already accepts a bare LF in the head, and a length beside chunked encoding."""

    def get_status_code(self) -> int:
        return self._head.status_code

    def should_keep_alive(self) -> bool:
        values = b",".join(value for name, value in self._head.headers if name == b"connection")
        options = {option.strip() for option in values.lower().split(b",")}
        return b"keep-alive" in options if self._head.http_version == b"1.0" else b"close" not in options

    def feed_data(self, data: bytes) -> None:
        try:
            while data:
                data = self._parse(data)
        except h11.ProtocolError as error:
            raise HttpParserError from error

    def _parse(self, data: bytes) -> bytes:
        """Parse up to the end of one reply, and return the bytes after it."""
        if self._h11 is None:
            data = (self._start + data).lstrip(b"\r\n")
            # h11 would wait for a blank line before it rejects another protocol's greeting.
            if not _VERSION_PREFIX.startswith(data[: len(_VERSION_PREFIX)]):
                raise HttpParserError
            if len(data) < len(_VERSION_PREFIX):
                self._start = data
                return b""
            self._start = b""
            self._h11 = h11.Connection(h11.CLIENT, MAX_PENDING_BYTES)
            self._h11.send(_REQUEST)
        parser = self._h11
        parser.receive_data(data)
        while (event := parser.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Response | h11.InformationalResponse):
                self._take_head(event)
            elif isinstance(event, h11.Data):
                self._call("on_body", event.data)
            elif isinstance(event, h11.EndOfMessage):
                self._h11 = None
                self._call("on_message_complete")
                return parser.trailing_data[0]
        return b""

    def _take_head(self, head: h11.Response | h11.InformationalResponse) -> None:
        self._head = head
        if on_header := getattr(self._callbacks, "on_header", None):
            for name, value in head.headers:
                on_header(name, value)
        self._call("on_headers_complete")
        if isinstance(head, h11.InformationalResponse):
            self._call("on_message_complete")
        if head.status_code == 101:
            raise HttpParserUpgrade

    def _call(self, name: str, *data: bytes) -> None:
        if callback := getattr(self._callbacks, name, None):
            callback(*data)
