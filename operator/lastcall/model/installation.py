"""What the administrator sets, and no object can."""

from pathlib import Path

from pydantic import Field

from lastcall.model.options import RunnerSettings
from lastcall.model.validation import Model


class Installation(Model):
    name: str = "lastcall"
    """Names the Lease, and the ConfigMap that freezes drills."""
    pod: str | None = None
    """The operator's own pod, whose image and pull secrets runners use unless `runner` has its own."""
    watch_namespace: str | None = None
    demo_namespace: str | None = None
    workload_metrics: bool = False
    team_label: str | None = None
    """The label or annotation that names a workload's team, for the metrics of deploys."""
    admission_certificates: Path | None = None
    """The folder with the webhook's tls.crt and tls.key. None: there is no webhook."""
    admission_port: int = 8443
    max_concurrent: int = 2
    max_measured: int = 5
    """Deploys that are measured at a time. They cannot wait for a turn among the drills."""
    waiting_priority_class: str | None = None
    """For runners that wait for a deploy. It should be below that of all other pods."""
    max_rate: int = 500
    max_seconds: int = 900
    runner: RunnerSettings = Field(default_factory=RunnerSettings)

    @property
    def freeze_name(self) -> str:
        return f"{self.name}-freeze"
