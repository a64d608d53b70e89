"""Server-sent events. A request counts as served at its headers, and as dropped if its stream is cut."""

from lastcall.load.connections.connection import FIRST
from lastcall.load.connections.failures import Failure, describe_end
from lastcall.load.protocols.http import Head, HttpConnection


class SseConnection(HttpConnection):
    reusable = False
    default_headers = (("accept", "text/event-stream"), ("cache-control", "no-cache"))

    def on_headers_complete(self) -> None:
        if not self.requests or self._parser.get_status_code() < 200:
            return
        head = Head(self._received)
        self._ends_by_closing = head.runs_until_close
        if head.status not in self.request.expected:
            return
        if not head.headers.get(b"content-type", b"").lower().startswith(b"text/event-stream"):
            self.fail(Failure("garbled", "the reply is not an event stream"))
            return
        self.stream = self.requests[FIRST]
        self._finish_request(head.status)
        if not self.keep_alive:
            self.abort()

    def on_message_complete(self) -> None:
        if self._parser.get_status_code() >= 200:
            self.keep_alive = False
        super().on_message_complete()

    def lost(self, error: Exception | None) -> None:
        if not self.stream:
            super().lost(error)
        elif error or not self._ends_by_closing:
            self.fail(Failure("cut-body", describe_end(error)))
        else:
            self.unsized = self.may_be_cut = True


CONNECTION = SseConnection
