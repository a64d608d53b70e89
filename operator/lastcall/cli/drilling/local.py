"""The part of `lastcall drill` that runs a command on this machine."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

from lastcall.cli.options.declare import option
from lastcall.cli.options.validation import validated
from lastcall.drill.stage import Stage
from lastcall.model.drill import DemoFault
from lastcall.model.options import LocalOptions
from lastcall.stages.demo import DemoSetup

PANEL = "Local"
_option = partial(option, panel=PANEL)


@dataclass(frozen=True)
class LocalFlags:
    pre_stop: Annotated[float | None, _option(metavar="SECONDS", text="The preStop sleep. Default: 0.")] = (
        None
    )
    grace: Annotated[float | None, _option(metavar="SECONDS", text="The grace period. Default: 30.")] = None
    routing_lag: Annotated[
        float | None,
        _option(
            metavar="SECONDS", text="How long a stopping replica still gets new connections. Default: 1."
        ),
    ] = None
    replicas: Annotated[int | None, _option(metavar="N", text="Default: 2.")] = None
    readiness: Annotated[
        str | None,
        _option(metavar="PROBE", text="The readiness probe: a path to GET, tcp or none. Default: tcp."),
    ] = None
    stop_signal: Annotated[str | None, _option(metavar="SIGNAL", text="Default: SIGTERM.")] = None
    recreate: Annotated[bool, _option("--recreate", text="Stop all replicas before starting any.")] = False

    def stage(self, command: list[str], https: bool | None, server_name: str | None, *, load: bool) -> Stage:
        from lastcall.stages.local.stage import LocalStage

        given = asdict(self)
        if not load:
            given |= {"load": False, "readiness": self.readiness or "none", "routing_lag": 0}
        if self.stop_signal:
            given["stop_signal"] = "SIG" + self.stop_signal.upper().removeprefix("SIG")
        return LocalStage(
            validated(LocalOptions, command=command, https=https, server_name=server_name, **given)
        )


def demo_stage(fault: DemoFault) -> Stage:
    from lastcall.stages.local.demo import LocalDemoStage

    return LocalDemoStage(DemoSetup(fault, delay=2))
