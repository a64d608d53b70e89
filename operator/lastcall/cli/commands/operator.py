"""lastcall operator"""

import os
import signal
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.installation import Installation
from lastcall.model.options import RunnerSettings

DEFAULT = Installation()


def _setting(name: str, metavar: str, text: str, **limits: Any) -> Any:
    flag = f"--{name.lower().replace('_', '-')}"
    return typer.Option(flag, envvar=f"LASTCALL_{name}", metavar=metavar, help=text, **limits)


def command(
    name: Annotated[
        str, _setting("NAME", "NAME", "Names the Lease, and the ConfigMap NAME-freeze.")
    ] = DEFAULT.name,
    pod: Annotated[
        str | None, _setting("POD", "NAME", "The pod that this runs in. Runners use its image.")
    ] = None,
    watch_namespace: Annotated[
        str | None, _setting("WATCH_NAMESPACE", "NAME", "Serve only this namespace.")
    ] = None,
    demo_namespace: Annotated[
        str | None, _setting("DEMO_NAMESPACE", "NAME", "Where demo drills run. Without it they are refused.")
    ] = None,
    max_concurrent: Annotated[
        int, _setting("MAX_CONCURRENT", "N", "Drills at a time in the whole cluster.", min=1)
    ] = DEFAULT.max_concurrent,
    max_measured: Annotated[
        int, _setting("MAX_MEASURED", "N", "Deploys that are measured at a time in the whole cluster.", min=1)
    ] = DEFAULT.max_measured,
    max_rate: Annotated[
        int, _setting("MAX_RATE", "N", "The highest rate that a drill may ask for.", min=1, max=200_000)
    ] = DEFAULT.max_rate,
    max_seconds: Annotated[
        int, _setting("MAX_SECONDS", "SECONDS", "The longest that a drill may take.", min=1, max=43_200)
    ] = DEFAULT.max_seconds,
    runner: Annotated[
        str,
        _setting(
            "RUNNER", "JSON", "JSON with the runners' image, pullSecrets, labels, resources or tolerations."
        ),
    ] = "{}",
    waiting_priority_class: Annotated[
        str | None,
        _setting("WAITING_PRIORITY_CLASS", "NAME", "The PriorityClass of runners that wait for a deploy."),
    ] = None,
    workload_metrics: Annotated[
        bool,
        typer.Option(envvar="LASTCALL_WORKLOAD_METRICS", help="Also give metrics by namespace and workload."),
    ] = False,
    team_label: Annotated[
        str | None, _setting("TEAM_LABEL", "KEY", "The label or annotation that names a team in the metrics.")
    ] = None,
    admission_certificates: Annotated[
        Path | None,
        _setting(
            "ADMISSION_CERTIFICATES",
            "FOLDER",
            "Serve the admission webhook, with this folder's tls.crt and tls.key.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    admission_port: Annotated[
        int, _setting("ADMISSION_PORT", "PORT", "The webhook's port.", min=1, max=65535)
    ] = DEFAULT.admission_port,
    host: Annotated[
        str, _setting("HOST", "HOST", "The address for health, metrics and the webhook; * is all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, _setting("PORT", "PORT", "The port of /healthz, /readyz and /metrics.", min=0, max=65535)
    ] = 8080,
) -> None:
    """Run the operator: audit the cluster continuously, and run the drills that its objects ask for."""
    # As PID 1 we would ignore the signal for as long as the import takes. An import can swallow SystemExit.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    from lastcall.controller.main import run

    try:
        runner_settings = RunnerSettings.model_validate_json(runner)
    except ValidationError as error:
        raise InputError(f"--runner: {describe_invalid(error)}") from error
    installation = Installation(
        name=name,
        pod=pod,
        watch_namespace=watch_namespace,
        demo_namespace=demo_namespace,
        max_concurrent=max_concurrent,
        max_measured=max_measured,
        max_rate=max_rate,
        max_seconds=max_seconds,
        runner=runner_settings,
        waiting_priority_class=waiting_priority_class,
        workload_metrics=workload_metrics,
        team_label=team_label,
        admission_certificates=admission_certificates,
        admission_port=admission_port,
    )
    run(installation, None if host == "*" else host, port)
