"""What the reader's terminal can show."""

import os
import shutil
from dataclasses import dataclass
from typing import TextIO

_CODES = {
    "bold": "1",
    "dim": "2",
    "reverse": "7",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "blue": "34",
    "magenta": "35",
    "cyan": "36",
}
VERDICT_STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


@dataclass(frozen=True)
class Terminal:
    """The defaults are for a file or a pipe."""

    colour: bool = False
    width: int = 100

    @classmethod
    def of(cls, stream: TextIO) -> Terminal:
        if not stream.isatty():
            return cls()
        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return cls(colour, min(max(shutil.get_terminal_size().columns, 50), 120))

    def paint(self, text: str, style: str) -> str:
        """Colour the text with a style such as `bold red`."""
        if not (self.colour and style and text):
            return text
        return f"\x1b[{';'.join(_CODES[name] for name in style.split())}m{text}\x1b[0m"


PLAIN = Terminal()
