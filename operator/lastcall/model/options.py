"""How a drill is to be run."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lastcall.model.base import KubeObject
from lastcall.model.drill import Disruption
from lastcall.model.jobs import JobOptions
from lastcall.model.seal import SealOptions
from lastcall.model.traffic import RequestSpec
from lastcall.model.validation import Model

DEFAULT_BASE_IMAGE = "docker.io/library/python:3.14-slim"
RUN_LABEL = "lastcall.dev/run"
"""On everything that a drill makes; its value is the run's id."""
COPY_LABEL = "lastcall.dev/copy"
"""On the pods of a copy, with the same value."""
HostName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,253}$")]


class DrillOptions(Model):
    request: RequestSpec = Field(default_factory=RequestSpec)
    """With `protocol` unset, a cluster drill takes it from the Service's port."""
    rate: float = Field(100, ge=1, le=200_000)
    lanes: list[Literal["fresh", "reused"]] = Field(["fresh", "reused"], min_length=1)
    max_dropped: int = Field(0, ge=0)
    repeat: int = Field(1, ge=1, le=100)
    baseline_seconds: float = Field(2, ge=0.5, le=3600)
    settle_seconds: float = Field(1.5, ge=0.5, le=3600)
    """How long the load goes on after the last pod stopped serving or became ready."""
    max_seconds: float = Field(900, ge=1, le=43_200)
    """A drill that is not over after this long is inconclusive."""
    no_jobs: bool = False
    """This worker holds no work, so its stop alone can pass."""
    keep_going: bool = False
    """Do not stop early when errors are heavy and lasting."""
    jobs: JobOptions = Field(default_factory=JobOptions)


class ClusterOptions(Model):
    service: str | None = None
    service_may_be_caller: bool = False
    """Whether `service` may lead to other pods, which call the workload. They then get the load."""
    port: str | None = None
    """The Service port's name or number."""
    https: bool | None = None
    """Unset: as the Service port's `appProtocol`, name or number says."""
    server_name: HostName | None = None
    """The Host header and TLS name for the Service. Unset: its DNS name."""
    url: str | None = None
    """An origin that is loaded from this machine, in place of the Service and its Ingresses."""
    load: bool = True
    """False: send no requests, and judge only how the pods stop. So it is for a workload with no Service."""
    skip_routes: list[Annotated[str, Field(pattern=r"^(ingress|httproute|grpcroute|service)(/.+)?$")]] = (
        Field(default_factory=list)
    )
    """Routes that get no load, each as `ingress/NAME` or `httproute/NAME`, or `ingress` for all of a kind."""
    disruption: Disruption = "restart"
    trigger: str | None = None
    """The shell command of a `trigger` disruption."""
    runners: int = Field(1, ge=1, le=32)
    seal: SealOptions = Field(default_factory=SealOptions)
    """For a copy."""
    given: dict[str, str] | None = Field(None, repr=False)
    """Of the fields that the workload's annotations can set, those that the user gave. None: read none."""


class RunnerSettings(Model):
    """The pods that a drill makes: runners and the demo."""

    image: str | None = None
    """lastcall's own image. Unset: the pods run `baseImage`, and are sent lastcall's code."""
    base_image: str = DEFAULT_BASE_IMAGE
    """Any image with Python 3.11 or later as `python3`."""
    service_account: str | None = None
    """Its token is never mounted. It gives the pods its pull secrets and its identity in a mesh."""
    pull_secrets: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    resources: KubeObject = Field(
        default_factory=lambda: {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}}
    )
    tolerations: list[KubeObject] = Field(default_factory=list)
    headers_secret: str | None = None
    """Mounted into the runner by the kubelet; each key is a request header."""


class LocalOptions(Model):
    command: list[str] = Field(min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    replicas: int = Field(2, ge=1, le=16)
    pre_stop: float = Field(0, ge=0, le=3600)
    grace: float = Field(30, ge=1, le=3600)
    routing_lag: float = Field(1, ge=0, le=600)
    stop_signal: Literal["SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH"] = (
        "SIGTERM"
    )
    readiness: str = Field("tcp", pattern=r"^(tcp|none|/[!-~]*)$")
    """A path to GET, `tcp` to connect, or `none` for ready at once."""
    recreate: bool = False
    load: bool = True
    https: bool = False
    server_name: HostName = "localhost"

    @model_validator(mode="after")
    def _sleep_fits(self) -> Self:
        if self.pre_stop > self.grace:
            raise ValueError("Kubernetes refuses a preStop sleep that is longer than the grace period")
        return self
