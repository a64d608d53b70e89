"""The part of `lastcall drill` that rolls out a workload on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from lastcall.cli.drilling.session import Site
from lastcall.cli.options.cluster import PANEL
from lastcall.cli.options.declare import option
from lastcall.cli.options.request import split_url
from lastcall.cli.options.validation import validated
from lastcall.drill.stage import Stage
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import DemoFault
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions
from lastcall.model.seal import SealOptions

KINDS = {
    "Deployment": ("deploy", "deployment", "deployments"),
    "StatefulSet": ("sts", "statefulset", "statefulsets"),
    "DaemonSet": ("ds", "daemonset", "daemonsets"),
    "Rollout": ("ro", "rollout", "rollouts"),
}
TARGETS = "deploy/NAME, sts/NAME, ds/NAME, rollout/NAME or demo"
_option = partial(option, panel=PANEL)
Port = Annotated[str | None, _option("--port", metavar="PORT", text="The Service port's name or number.")]
Url = Annotated[
    str | None, _option("--url", metavar="URL", text="Send the load to this URL from this machine.")
]
SkipRoute = Annotated[
    list[str] | None,
    _option(
        metavar="ROUTE",
        text="Send no load to ingress/NAME or httproute/NAME, or to any of that kind. Repeatable.",
    ),
]
Runners = Annotated[int | None, _option(metavar="N", text="Spread the load over this many pods.")]


@dataclass(frozen=True)
class WorkloadFlags:
    service: Annotated[
        str | None,
        _option(
            metavar="NAME", text="The Service to load: the workload's, or that of a workload which calls it."
        ),
    ] = None
    port: Port = None
    url: Url = None
    skip_route: SkipRoute = None
    evict: Annotated[bool, _option("--evict", text="Evict one pod, in place of a restart.")] = False
    trigger: Annotated[
        str | None, _option(metavar="COMMAND", text="Deploy with this shell command, in place of a restart.")
    ] = None
    copy: Annotated[bool, _option("--copy", text="Drill a private copy, and leave the live pods alone.")] = (
        False
    )
    runners: Runners = None

    @property
    def url_path(self) -> str | None:
        return split_url(self.url)[1] if self.url else None

    def stager(self, target: list[str], options: ClusterOptions) -> Callable[[Site], Stage]:
        from lastcall.stages.cluster.copy import CopyStage
        from lastcall.stages.cluster.stage import ClusterStage

        kind, name = parse_target(target)

        def stage(site: Site) -> Stage:
            workload = WorkloadRef(kind=kind, namespace=site.namespace, name=name)
            return (CopyStage if self.copy else ClusterStage)(
                site.kube, workload, options, site.runner, site.run_id
            )

        return stage

    def options(
        self,
        https: bool | None,
        server_name: str | None,
        given: dict[str, str],
        *,
        load: bool = True,
        seal: SealOptions | None = None,
    ) -> ClusterOptions:
        if seal not in (None, SealOptions()) and not self.copy:
            raise InputError("--connect, --env and --skip-init need --copy")
        if self.url and (self.runners or server_name or https is not None):
            raise InputError("--url does not go with --runners, --https or --server-name")
        if self.evict and self.trigger:
            raise InputError("choose one of --evict and --trigger")
        if self.copy and (self.url or self.evict or self.trigger):
            raise InputError(
                "--copy does not go with --url, --evict or --trigger, which act on the live pods"
            )
        # An unset shell variable must not turn into a plain restart, or into load on the Service.
        for flag, value in (("--url", self.url), ("--trigger", self.trigger)):
            if value is not None and not value.strip():
                raise InputError(f"{flag} is empty")
        return validated(
            ClusterOptions,
            service=self.service,
            service_may_be_caller=not self.copy,
            port=self.port,
            load=load,
            skip_routes=self.skip_route,
            https=https,
            server_name=server_name,
            url=self.url and split_url(self.url)[0],
            trigger=self.trigger,
            runners=self.runners,
            seal=seal,
            given=given
            | {name: value for name in ("service", "port", "url") if (value := getattr(self, name))},
            disruption="trigger" if self.trigger else "evict" if self.evict else "restart",
        )


def demo_stage(fault: DemoFault, site: Site) -> Stage:
    from lastcall.stages.cluster.demo import DemoStage

    return DemoStage(site.kube, site.namespace, fault, site.runner, site.run_id)


def parse_target(words: list[str], forms: str = f"{TARGETS}; a command needs --local") -> tuple[str, str]:
    """A workload's kind and name."""
    kind, _, name = "/".join(words).partition("/")
    for known, spellings in KINDS.items():
        if kind.lower().partition(".")[0] in spellings and name and "/" not in name:
            return known, name
    raise InputError(f"the target must be {forms}")
