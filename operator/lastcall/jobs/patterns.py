"""Recognise the log lines that start and end jobs: those of well-known workers, or by the user's patterns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import blake2s
from typing import Literal, NamedTuple

from lastcall.model.errors import InputError
from lastcall.model.jobs import JobOptions

# Only this much of a line is kept and searched, half from each end, where workers put the id.
LONGEST_LINE = 64 * 1024
LONGEST_ID = 128
# RE2 takes at most one step for each instruction and byte, so no line takes it much over half a second.
MOST_INSTRUCTIONS = 1000
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")

type Kind = Literal["booted", "taken", "done", "failed", "died", "stopping", "cutting", "unread"]
"""`booted`: the worker's banner, with how many jobs it runs at once. `died`: a job's process died, and the
line does not say which. `stopping`: it heard the signal. `cutting`: it waits no longer for its jobs."""


@dataclass(frozen=True, eq=False)
class Dialect:
    """What one kind of worker logs."""

    name: str
    marks: tuple[bytes, ...] = ()
    """Every line of interest holds one of these, which is far quicker to test than a pattern."""
    lines: tuple[tuple[Kind, bytes], ...] = ()
    """The first that matches counts."""
    prefetches: bool = False
    """It logs a job when it fetches it, and not when it begins it."""
    serial: bool = False
    """Each of its processes runs one job at a time, and prints a banner."""
    plain_start: bool = False
    """Any program could print what looks like the start of its job."""
    logs_jobs_with: str = ""


class Sign(NamedTuple):
    """What a line says."""

    kind: Kind
    id: str
    dialect: Dialect

    @property
    def names_its_worker(self) -> bool:
        """Whether the line alone shows what kind of worker wrote it."""
        return not (self.kind == "taken" and self.dialect.plain_start)


# The repeats are bounded or possessive, so that Python's matcher takes linear time.
_TASK = rb"[^\s\[]{1,300}+\[([^\s\]]{1,300}+)\]"
CELERY = Dialect(
    "Celery",
    (b"Task ", b"task: ", b"shutdown (Main", b"concurrency: ", b"time limit ("),
    (
        ("taken", rb"Task " + _TASK + rb" received"),
        ("taken", rb"Received task: " + _TASK),  # before 5.1
        ("done", rb"Task " + _TASK + rb" succeeded in"),
        ("failed", rb"Task " + _TASK + rb" (?:raised|retry|ignored|reject|INTERNAL)"),
        ("failed", rb"(?:Discarding revoked task:|Hard time limit \([\d.]{1,20}s\) exceeded for) " + _TASK),
        ("died", rb"Task handler raised error: WorkerLostError"),
        ("stopping", rb"worker: Warm shutdown \(Main"),
        ("cutting", rb"worker: Cold shutdown \(Main"),
        ("booted", rb"\.> concurrency: (?:\{min=\d{1,6}, max=)?(\d{1,6})"),
    ),
    prefetches=True,
    logs_jobs_with="`--loglevel INFO`",
)
RQ = Dialect(
    "RQ",
    (b": ", b"*** Listening on ", b"arm shut down"),
    (
        ("done", rb": Job OK \(([^\s()]{1,300}+)\)"),
        ("failed", rb"[Jj]ob ([^\s\]:]{1,300}+)\]?: exception raised while executing"),
        ("died", rb"(?:FailedJobRegistry|failed queue) \([Ww]ork-horse (?:was )?terminated unexpectedly"),
        ("stopping", rb"[Ww]arm shut down requested"),
        ("cutting", rb"^(?:\S++ ){1,4}[Cc]old shut down$"),
        ("booted", rb"\*\*\* Listening on "),
        # A call and an id, or from RQ 2.4 any description after the worker's name.
        ("taken", rb"^(?:\S++ ){0,8}?\S+: [\w.]++\(.*\) \(([^\s()]{1,300}+)\)$"),
        ("taken", rb"^\d\d:\d\d:\d\d Worker \S+: \S+: .* \(([^\s()]{1,300}+)\)$"),
    ),
    serial=True,
    plain_start=True,
    logs_jobs_with="`--logging_level INFO`",
)


def _sidekiq(kind: Kind, word: bytes) -> Iterator[tuple[Kind, bytes]]:
    yield kind, rb"(?i:jid[=-])(\w{1,64}+) ?[^\n]{0,500}?: " + word + rb"(?:: [\d.]{1,20} sec)?$"
    yield kind, rb'^\{(?=.*"msg":"' + word + rb'").*"jid":"(\w{1,64}+)"'


SIDEKIQ = Dialect(
    "Sidekiq",
    (b"tid=", b'"tid"', b"TID-", b"jid="),
    (
        *_sidekiq("taken", b"start"),
        *_sidekiq("done", b"done"),
        *_sidekiq("failed", b"fail"),
        ("stopping", rb'(?:: |")(?:Shutting down|Received TSTP, no longer accepting new work)"?(?:$|\})'),
        ("cutting", rb"Terminating \d{1,6} busy (?:worker )?threads"),
        ("booted", rb"Running in j?ruby "),
    ),
    logs_jobs_with="the log level `info`",
)
_MESSAGE = rb" '([^\s']{1,300}+)'"
DRAMATIQ = Dialect(
    "Dramatiq",
    (b"dramatiq.",),
    (
        ("taken", rb"^.{0,300}?\] Received message .* with id" + _MESSAGE + rb"\.$"),
        ("done", rb"\] Acknowledging message" + _MESSAGE),
        ("failed", rb"\] (?:Rejecting|Retrying) message" + _MESSAGE),
        ("stopping", rb"\] Stopping worker process\.\.\."),
        ("cutting", rb"\] (?:Killing worker process\.\.\.|Worker shutdown notification\.)"),
        ("booted", rb"\] Dramatiq '[^']{1,30}' is booting up"),
    ),
    logs_jobs_with="`--verbose`",
)
CUSTOM = Dialect("custom")
DIALECTS = (CELERY, SIDEKIQ, DRAMATIQ, RQ)

type Reader = Callable[[bytes], Sign | None]
"""Takes one line, without its end."""


def reader_for(options: JobOptions) -> Reader:
    """Raises InputError for a pattern that cannot be used."""
    if not options.done:
        return _known_reader()
    # The end comes first: a loose pattern for the start may match it too.
    patterns: list[tuple[Kind, re.Pattern[bytes]]] = [("done", _compile(options.done, "--job-done"))]
    if options.started:
        patterns.append(("taken", _compile(options.started, "--job-started")))

    def read(line: bytes) -> Sign | None:
        plain = _COLOUR.sub(b"", line)
        if not plain.isascii():
            # Not even `.` matches a byte that is not UTF-8.
            plain = plain.decode(errors="backslashreplace").encode()
        for kind, pattern in patterns:
            if (match := pattern.search(plain)) and match[1]:
                return Sign(kind, _id(match[1]), CUSTOM)
        return Sign("unread", "", CUSTOM) if len(line) >= LONGEST_LINE else None

    return read


def _known_reader() -> Reader:
    known = [
        (dialect, re.compile(b"|".join(map(re.escape, dialect.marks))), _compiled(dialect))
        for dialect in DIALECTS
    ]

    def read(line: bytes) -> Sign | None:
        line = _COLOUR.sub(b"", line)
        for dialect, marked, patterns in known:
            for kind, pattern in patterns if marked.search(line) else ():
                if match := pattern.search(line):
                    return Sign(kind, _id(match[1]) if pattern.groups else "", dialect)
        return None

    return read


def _compiled(dialect: Dialect) -> list[tuple[Kind, re.Pattern[bytes]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in dialect.lines]


def _compile(pattern: str, flag: str) -> re.Pattern[bytes]:
    """With RE2, which cannot backtrack: Python's own matcher can take years over one line."""
    import re2  # type: ignore[import-untyped]

    settings = re2.Options()
    settings.log_errors = False
    try:
        compiled = re2.compile(pattern.encode(errors="replace"), settings)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise InputError(f"{flag} is not a regular expression in RE2's syntax: {reason}") from error
    if compiled.groups != 1:
        raise InputError(f"{flag} needs exactly one group, around the job's id, as in 'job (\\S+) done'")
    if compiled.programsize > MOST_INSTRUCTIONS:
        raise InputError(f"{flag} is too large a pattern: use + in place of long counted repeats")
    return compiled  # type: ignore[no-any-return]


def _id(logged: bytes) -> str:
    text = logged.decode(errors="backslashreplace")
    if len(text) <= LONGEST_ID:
        return text
    digest = blake2s(logged, digest_size=8).hexdigest()
    return f"{text[: LONGEST_ID - len(digest) - 1]}~{digest}"


class LineSplitter:
    """Cuts a stream into lines, and holds no more than `LONGEST_LINE` of one that has not ended."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, rest = (self._rest + chunk).split(b"\n")
        self._rest = _shortened(rest)
        return [_shortened(line.removesuffix(b"\r")) for line in lines]

    def flush(self) -> list[bytes]:
        """The last line, if it has no end."""
        return self.feed(b"\n") if self._rest else []


def _shortened(line: bytes) -> bytes:
    half = LONGEST_LINE // 2
    return line if len(line) <= LONGEST_LINE + 1 else line[:half] + b" " + line[-half:]
