"""Just enough of the shell's grammar to tell which commands a one-off script is sure to run."""

import re
import shlex
from dataclasses import dataclass
from functools import lru_cache

SHELLS = ("sh", "bash", "ash", "dash", "zsh", "ksh")

_LONGEST_SCRIPT = 65_536
_TOKEN = re.compile(
    r"""\\\n|\#[^\n]*
    |(?P<redirect>\d*(?:&>>?|[<>]&|>>|[<>])[ \t]*[^\s;&|()<>]+)
    |(?P<operator>&&|\|\||[;&|()\n])
    |(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\\.|[^\s;&|()<>'"`\\])+)
    |(?P<unreadable>\S)""",
    re.VERBOSE,
)
_OPENERS = ("if", "while", "until", "for", "case", "{")
_CLOSERS = ("fi", "done", "esac", "}")
_JOINERS = ("then", "else", "elif", "do", "!")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    certain: bool = True
    """Not in a loop, a branch or a function, nor after `||`."""
    detached: bool = False
    """In the background or in a pipeline."""
    redirected: bool = False

    @property
    def program(self) -> str:
        return basename(self.words[0]) if self.words else ""


def basename(program: str) -> str:
    return program.rpartition("/")[2]


def script_index(argv: list[str]) -> int | None:
    """Where the script is in `sh -c SCRIPT`."""
    if not argv or basename(argv[0]) not in SHELLS:
        return None
    flagged = False
    for index, word in enumerate(argv[1:], 1):
        if word.startswith("-"):
            flagged = flagged or (not word.startswith("--") and "c" in word)
        elif not re.fullmatch(r"-[a-z]*o", argv[index - 1]):
            return index if flagged else None
    return None


@lru_cache(maxsize=256)
def parse(script: str) -> tuple[Command, ...] | None:
    """None for a script that is beyond this grammar, such as one with a here-document."""
    if len(script) > _LONGEST_SCRIPT:
        return None
    commands: list[Command] = []
    words: list[str] = []
    depth, before, redirected = 0, "", False
    for token in _TOKEN.finditer(script + "\n"):
        word, operator = token["word"], token["operator"]
        if token["unreadable"]:
            return None
        redirected = redirected or bool(token["redirect"])
        if word and not words and word in (*_OPENERS, *_CLOSERS, *_JOINERS):
            depth += (word in _OPENERS) - (word in _CLOSERS)
        elif word:
            words.append(_unquote(word))
        elif operator and words:
            certain = depth == 0 and before != "||"
            detached = operator in ("&", "|") or before == "|"
            commands.append(Command(tuple(words), certain, detached, redirected))
            words, before, redirected = [], operator, False
        if operator == "(":
            depth += 1
        elif operator == ")":
            # The patterns of `case` close a bracket that they never opened.
            depth = max(depth - 1, int("case " in script))
    return tuple(commands)


def _unquote(word: str) -> str:
    try:
        return " ".join(shlex.split(word)) if re.search(r"""['"\\]""", word) else word
    except ValueError:
        return word


def without_assignments(words: tuple[str, ...]) -> tuple[str, ...]:
    return next((words[index:] for index, word in enumerate(words) if not _ASSIGNMENT.match(word)), ())
