"""WebSocket. A request is a ping and its pong or, with a body, that message and the next one back."""

from math import inf
from time import monotonic

from websockets.client import ClientProtocol
from websockets.frames import CloseCode, Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.typing import Subprotocol
from websockets.uri import WebSocketURI

from lastcall.load.connections.connection import FIRST, Times
from lastcall.load.connections.expected_text import TextSearch
from lastcall.load.connections.failures import Failure, describe_end, status_failure
from lastcall.load.connections.framed import FramedConnection

MAX_MESSAGE_BYTES = 16 * 2**20
_ERROR_CODES = {1002, 1003, 1007, 1008, 1009, 1010, 1011, 1014}
"""Close frames with which a server reports a failure, and not that it is leaving."""
_LEAVING_CODES = {CloseCode.GOING_AWAY, CloseCode.SERVICE_RESTART, CloseCode.TRY_AGAIN_LATER}
TURNED_AWAY_SECONDS = 0.1
"""A server that closes a new connection this soon has turned it away, and not taken its message."""


class WebSocketConnection(FramedConnection):
    def begin(self) -> None:
        request = self.request
        headers = {"host": request.authority, **request.headers}
        offered = headers.pop("sec-websocket-protocol", "").replace(",", " ").split()
        self._websocket = ClientProtocol(
            WebSocketURI(bool(request.tls), request.host, request.port, request.path, ""),
            subprotocols=[Subprotocol(name) for name in offered] or None,
            max_size=MAX_MESSAGE_BYTES,
        )
        handshake = self._websocket.connect()
        del handshake.headers["host"]
        for name, value in headers.items():
            # The library writes Latin-1, and the other protocols send UTF-8.
            handshake.headers[name.title()] = value.encode().decode("latin-1")
        self._websocket.send_request(handshake)
        self._got_data = self._answered = False
        self._opened_at = inf
        self._search = TextSearch(request.expected_text)
        self._flush()

    def send(self, times: Times) -> None:
        self.stream = self.requests[FIRST] = times
        body = self.request.body
        if not body:
            self._websocket.send_ping(b"")
        elif _is_text(body):
            self._websocket.send_text(body)
        else:
            self._websocket.send_binary(body)
        self._flush()

    def parse(self, data: bytes) -> None:
        self._got_data = True
        self._websocket.receive_data(data)
        self._handle_events()
        if not self.ended and (self._websocket.handshake_exc or self._websocket.parser_exc):
            self.fail(Failure("garbled", "the reply is not WebSocket"))

    def lost(self, error: Exception | None) -> None:
        if not self.stream:
            # A refusal's body may run until the close.
            self._websocket.receive_eof()
            self._handle_events()
        unanswered = self.requests and (self.stream or not self._got_data)
        self.fail(Failure("reset" if unanswered else "cut-body", describe_end(error)))

    def announce_close(self) -> bool:
        if self._websocket.state is State.OPEN:
            self._websocket.send_close(CloseCode.NORMAL_CLOSURE)
        self._flush()
        return True

    def _handle_events(self) -> None:
        for event in self._websocket.events_received():
            if self.ended:
                return
            if isinstance(event, Response):
                self._handle_handshake(event)
            elif isinstance(event, Frame):
                self._handle_frame(event)
        self._flush()

    def _handle_handshake(self, response: Response) -> None:
        self.status = response.status_code
        if self.status != 101:
            headers = {
                name.lower().encode(): value.encode(errors="replace")
                for name, value in response.headers.raw_items()
            }
            self.fail(status_failure(self.status, headers))
        elif self._websocket.state is State.OPEN:
            self._opened_at = monotonic()
            self.send(self.requests[FIRST])

    def _handle_frame(self, frame: Frame) -> None:
        if frame.opcode is Opcode.CLOSE and self._websocket.close_rcvd:
            self._handle_close(self._websocket.close_rcvd.code)
        elif self.requests and self._is_reply(frame):
            self._search.feed(bytes(frame.data))
            if frame.fin:
                self._finish_request()

    def _finish_request(self) -> None:
        self._answered = True
        if failure := self._search.finish():
            self.owner.dropped(self, self.requests.pop(FIRST), failure)
        else:
            self.owner.served(self, self.requests.pop(FIRST))
        if self.keep_alive:
            self.owner.available(self)
        else:
            self.close()

    def _handle_close(self, code: int) -> None:
        if code in _ERROR_CODES:
            self.fail(Failure("status", f"close code {int(code)}"))
            return
        self.dismissed = True
        if times := self.requests.pop(FIRST, None):
            just_opened = not self._answered and monotonic() - self._opened_at < TURNED_AWAY_SECONDS
            if just_opened and code in _LEAVING_CODES:
                self.owner.turned_away(self, times)
            elif self.request.body:
                failure = Failure("reset", "close frame before the reply", idle_race=self._answered)
                self.owner.dropped(self, times, failure)
            else:
                # A ping carries nothing that could be lost.
                self.owner.served(self, times)
        self.close()

    def _is_reply(self, frame: Frame) -> bool:
        if self.request.body:
            return frame.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT)
        return frame.opcode is Opcode.PONG

    def _flush(self) -> None:
        self.write(b"".join(self._websocket.data_to_send()))


def _is_text(body: bytes) -> bool:
    return body.decode(errors="ignore").encode() == body


CONNECTION = WebSocketConnection
