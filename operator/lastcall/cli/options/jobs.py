"""The options with which a drill follows a worker's jobs."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from lastcall.cli.options.declare import option
from lastcall.cli.options.validation import validated
from lastcall.model.errors import InputError
from lastcall.model.jobs import JobOptions

PANEL = "Jobs"
_option = partial(option, panel=PANEL)
Enqueue = Annotated[
    str | None,
    _option(metavar="COMMAND", text="A shell command that adds one job; {id} is a new id. Run as needed."),
]


@dataclass(frozen=True)
class JobFlags:
    job_started: Annotated[
        str | None,
        _option(
            metavar="REGEX",
            text="The log line of a job's start, with its id as the one group. "
            "Not needed for Celery, RQ, Sidekiq or Dramatiq.",
        ),
    ] = None
    job_done: Annotated[str | None, _option(metavar="REGEX", text="The same for a job's end.")] = None
    allow_repeats: Annotated[
        bool, _option("--allow-repeats", text="A job that is put back and runs again is no fault.")
    ] = False
    job_wait: Annotated[
        float | None,
        _option(
            metavar="SECONDS",
            text="How long a job that was cut may take to start again. Default: 10, or 60 with repeats.",
        ),
    ] = None

    def options(self, enqueue: str | None = None) -> JobOptions:
        # An unset shell variable must not turn into a drill that follows nothing.
        texts = {"--job-started": self.job_started, "--job-done": self.job_done, "--enqueue": enqueue}
        if empty := [flag for flag, text in texts.items() if text is not None and not text.strip()]:
            raise InputError(f"{empty[0]} is empty")
        return validated(
            JobOptions,
            started=self.job_started,
            done=self.job_done,
            enqueue=enqueue,
            allow_repeats=self.allow_repeats,
            wait_seconds=self.job_wait,
        )
