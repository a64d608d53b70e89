"""Looks for the text that a reply must hold, without keeping the reply."""

from lastcall.load.connections.failures import Failure
from lastcall.model.traffic import TEXT_MISSING


class TextSearch:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._tail = b""
        self._found = not text

    def feed(self, part: bytes) -> None:
        if not self._found:
            joined = self._tail + part
            self._found = self._text in joined
            self._tail = joined[-len(self._text) :]

    def finish(self, status: int | None = None) -> Failure | None:
        """Judge the reply that has ended, and start over for the next."""
        found, self._found, self._tail = self._found, not self._text, b""
        return None if found else Failure("status", TEXT_MISSING, status)
