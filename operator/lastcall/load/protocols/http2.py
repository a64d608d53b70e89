"""HTTP/2: with TLS by ALPN, without it by prior knowledge."""

from contextlib import suppress
from dataclasses import dataclass, field

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError
from hyperframe.frame import Frame, GoAwayFrame

from lastcall.load.connections.connection import Times
from lastcall.load.connections.expected_text import TextSearch
from lastcall.load.connections.failures import Failure, describe_end, status_failure
from lastcall.load.connections.framed import FramedConnection

NOT_HTTP2 = Failure("garbled", "the reply is not HTTP/2")


class _H2Connection(H2Connection):
    def _receive_goaway_frame(self, frame: GoAwayFrame) -> tuple[list[Frame], list[events.Event]]:
        """h2 ends the connection at GOAWAY, but RFC 9113 (6.8) lets the open streams finish."""
        event = events.ConnectionTerminated()
        event.last_stream_id = frame.last_stream_id
        return [], [event]


@dataclass
class _Call:
    unsent_body: memoryview
    search: TextSearch
    headers: dict[bytes, bytes] = field(default_factory=dict)
    """Those of the reply, with its trailers."""


class Http2Connection(FramedConnection):
    alpn = "h2"

    def request_line(self) -> dict[str, str]:
        return {":method": self.request.method, ":path": self.request.path}

    def request_headers(self) -> dict[str, str]:
        length = {"content-length": str(len(self.request.body))} if self.request.body else {}
        return self.request.headers | length

    def request_body(self) -> bytes:
        return self.request.body

    def judge(self, status: int, headers: dict[bytes, bytes]) -> Failure | None:
        return None if status in self.request.expected else status_failure(status, headers)

    def begin(self) -> None:
        self._h2 = _H2Connection(H2Configuration(validate_outbound_headers=False))
        self._h2.initiate_connection()
        origin = {":scheme": "https" if self.request.tls else "http", ":authority": self.request.authority}
        self._headers = list((self.request_line() | origin | self.request_headers()).items())
        self._body = memoryview(self.request_body())
        self._calls: dict[int, _Call] = {}
        self._got_settings = False
        self._got_data = False
        self.send(self.requests.popitem()[1])

    def send(self, times: Times) -> None:
        stream = self._h2.get_next_available_stream_id()
        self.requests[stream] = times
        self._calls[stream] = _Call(self._body, TextSearch(self.request.expected_text))
        self._marked_available = False
        self._h2.send_headers(stream, self._headers, end_stream=not self._body)
        self._advance()

    def parse(self, data: bytes) -> None:
        self._got_data = True
        try:
            for event in self._h2.receive_data(data):
                self._handle(event)
            self._advance()
        except (ProtocolError, ValueError):
            self.fail(NOT_HTTP2)

    def time_out(self, key: int) -> None:
        detail = "unfinished reply" if self._calls[key].headers else "no reply"
        self._finish(key, Failure("timeout", detail))
        self._cancel(key)
        # It may lead to a pod that is gone, so it gets no more calls.
        self._retire()
        self._advance()

    def lost(self, error: Exception | None) -> None:
        if self._got_data and not self._got_settings:
            self.fail(NOT_HTTP2)
        for stream in list(self.requests):
            if self._calls[stream].headers or self.dismissed:
                self._cut(stream, describe_end(error))
            else:
                # A reset does not tell which of the connection's streams were unread.
                self._finish(stream, self.unanswered(error)._replace(unread=False))

    def announce_close(self) -> bool:
        with suppress(ProtocolError):
            self._h2.close_connection()
        self.write(self._h2.data_to_send())
        return True

    def _handle(self, event: events.Event) -> None:
        match event:
            case events.RemoteSettingsChanged():
                self._got_settings = True
            case events.ResponseReceived() | events.TrailersReceived() if event.stream_id in self._calls:
                self._calls[event.stream_id].headers.update(event.headers)
            case events.DataReceived():
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                if event.stream_id in self._calls:
                    self._calls[event.stream_id].search.feed(event.data)
            case events.StreamEnded() if event.stream_id in self._calls:
                call = self._calls[event.stream_id]
                self.status = int(call.headers.get(b":status", b""))
                failure = self.judge(self.status, call.headers) or call.search.finish(self.status)
                self._finish(event.stream_id, failure)
                if call.unsent_body:
                    self._cancel(event.stream_id)
            case events.StreamReset() if event.stream_id in self._calls:
                self._reset(event.stream_id, event.error_code)
            case events.ConnectionTerminated(last_stream_id=int(last_taken)):
                self.dismissed = True
                self._retire()
                for stream in [stream for stream in self._calls if stream > last_taken]:
                    self._turn_away(stream)

    def _reset(self, stream: int, code: ErrorCodes | int) -> None:
        if code == ErrorCodes.REFUSED_STREAM and self.dismissed:
            self._turn_away(stream)
        else:
            self._cut(stream, f"stream reset: {getattr(code, 'name', code)}")

    def _turn_away(self, stream: int) -> None:
        del self._calls[stream]
        self.owner.turned_away(self, self.requests.pop(stream))

    def _cut(self, stream: int, detail: str) -> None:
        self._finish(stream, Failure("cut-body" if self._calls[stream].headers else "reset", detail))

    def _finish(self, stream: int, failure: Failure | None) -> None:
        del self._calls[stream]
        if failure:
            self.owner.dropped(self, self.requests.pop(stream), failure)
        else:
            self.owner.served(self, self.requests.pop(stream))

    def _cancel(self, stream: int) -> None:
        with suppress(ProtocolError):
            self._h2.reset_stream(stream, ErrorCodes.CANCEL)

    def _retire(self) -> None:
        self.keep_alive = False
        self.owner.retired(self)

    def _advance(self) -> None:
        """Write what flow control allows. Then close the connection, or offer it for another request."""
        if self.ended:
            return
        for stream, call in self._calls.items():
            while call.unsent_body and (window := self._h2.local_flow_control_window(stream)) > 0:
                size = min(window, self._h2.max_outbound_frame_size)
                part, call.unsent_body = call.unsent_body[:size], call.unsent_body[size:]
                self._h2.send_data(stream, part, end_stream=not call.unsent_body)
        self.write(self._h2.data_to_send())
        if not self.keep_alive:
            if not self.requests:
                self.close()
        elif self._marked_available and not self._has_room():
            # The server lowered its limit of streams after this was offered.
            self._retire()
        elif self._got_settings and not self._marked_available and self._has_room():
            self._marked_available = True
            self.owner.available(self)

    def _has_room(self) -> bool:
        return len(self.requests) < self._h2.remote_settings.max_concurrent_streams


CONNECTION = Http2Connection
