"""The options that every command which runs a drill has."""

from dataclasses import dataclass
from typing import Annotated

from lastcall.cli.options import request as request_options
from lastcall.cli.options.declare import option
from lastcall.cli.options.request import LoadFlags
from lastcall.cli.options.validation import validated
from lastcall.model.jobs import JobOptions
from lastcall.model.options import DrillOptions

DryRun = Annotated[bool, option("--dry-run", text="Check, print the plan, and change nothing.")]
NoJobs = Annotated[bool, option("--no-jobs", text="This worker holds no work, so its stop alone can pass.")]


@dataclass(frozen=True)
class DrillFlags:
    rate: Annotated[float, option(metavar="N", text="Requests per second, in total.")] = 100
    max_dropped: Annotated[int, option(metavar="N", text="How many dropped requests are allowed.")] = 0
    repeat: Annotated[int, option(metavar="N", text="Restart this many times without stopping the load.")] = 1
    baseline: Annotated[
        float, option(metavar="SECONDS", text="How long to send load before the first restart.")
    ] = 2
    max_seconds: Annotated[
        float, option(metavar="SECONDS", text="Give up, as inconclusive, after this long.")
    ] = 900
    keep_going: Annotated[
        bool, option("--keep-going", text="Do not stop early when errors are heavy and lasting.")
    ] = False
    no_jobs: NoJobs = False

    def options(self, load: LoadFlags, path: str | None, jobs: JobOptions | None = None) -> DrillOptions:
        return validated(
            DrillOptions,
            request=load.request(path),
            rate=self.rate,
            lanes=load.parsed_lanes(),
            max_dropped=self.max_dropped,
            repeat=self.repeat,
            baseline_seconds=self.baseline,
            max_seconds=self.max_seconds,
            no_jobs=self.no_jobs,
            keep_going=self.keep_going,
            jobs=jobs,
        )


@dataclass(frozen=True)
class TlsFlags:
    https: Annotated[
        bool | None,
        option(
            "--https/--http",
            text="Whether to use TLS. Default: taken from the Service port.",
            panel=request_options.PANEL,
        ),
    ] = None
    server_name: Annotated[
        str | None,
        option(
            metavar="HOST",
            text="The name in the pods' certificate, and their Host header.",
            panel=request_options.PANEL,
        ),
    ] = None
