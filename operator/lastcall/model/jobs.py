"""How a drill follows a worker's jobs, and what became of them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from lastcall.model.validation import Model

LONGEST_PATTERN = 1000
NEW_ID = "{id}"
"""Stands for a new job's id in the command that adds one."""

Ending = Literal[
    "killed-at-deadline", "signal-not-forwarded", "exited-at-once", "gave-up", "not-acknowledged"
]
"""How a stop came to cut a job. `gave-up`: the worker waited for a time of its own, which was too short.
`not-acknowledged`: the job was done, but its broker was not told."""


class JobOptions(Model):
    started: str | None = Field(None, min_length=1, max_length=LONGEST_PATTERN)
    """Matches the log line of a job's start. Its one group is the id."""
    done: str | None = Field(None, min_length=1, max_length=LONGEST_PATTERN)
    """The same for a job's end."""
    enqueue: str | None = Field(None, pattern=r"\S", repr=False)
    """A shell command that adds one job."""
    allow_repeats: bool = False
    wait_seconds: float | None = Field(None, ge=1, le=7200)
    """How long a job that was cut may take to start again."""
    read_logs: bool = True
    """False: no log is read, so no job is followed."""

    @property
    def asked_for(self) -> bool:
        """Whether the user has said that there are jobs."""
        return bool(self.done or self.enqueue or self.allow_repeats or self.wait_seconds)

    @model_validator(mode="after")
    def _starts_and_ends_can_be_seen(self) -> Self:
        if self.started and not self.done:
            raise ValueError("--job-started needs --job-done")
        if self.done and not self.started and NEW_ID not in (self.enqueue or ""):
            raise ValueError(f"--job-done needs --job-started, or --enqueue with {NEW_ID} in its command")
        return self


class JobFault(Model):
    """A job that a stop lost, or made run again."""

    id: str
    """As the worker logged it, cut to 128 characters."""
    fate: Literal["lost", "repeated"]
    """`lost`: it never ended, and was not seen again. A broker may still deliver it later."""
    ending: Ending
    pod: str
    container: str


class Jobs(Model):
    """The jobs in the logs of old and new pods. Each is counted once, however often it ran."""

    started: int = 0
    done: int = 0
    """Those that ran to an end, also by failing."""
    lost: int = 0
    repeated: int = 0
    unknown: int = 0
    """Those that a stopped pod held, where the logs do not show what became of them."""
    longest_seconds: float = 0
    """Of the jobs that were seen from start to end."""
    faults: list[JobFault] = Field(default_factory=list)
    """A sample of at most 20."""


class JobSpan(Model):
    """A stretch of time in which a pod ran jobs."""

    start: float
    end: float
    fate: Literal["ran", "lost", "repeated"] = "ran"
