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


def _setting(name: str, text: str, **limits: Any) -> Any:
    return typer.Option(envvar=f"LASTCALL_{name}", help=text, **limits)


def command(
    name: Annotated[str, _setting("NAME", "Names the Lease, and the ConfigMap NAME-freeze.")] = DEFAULT.name,
    pod: Annotated[str | None, _setting("POD", "The pod that this runs in. Runners use its image.")] = None,
    watch_namespace: Annotated[str | None, _setting("WATCH_NAMESPACE", "Serve only this namespace.")] = None,
    demo_namespace: Annotated[
        str | None, _setting("DEMO_NAMESPACE", "Where demo drills run. Unset: they are refused.")
    ] = None,
    max_concurrent: Annotated[
        int, _setting("MAX_CONCURRENT", "Drills at a time in the whole cluster.", min=1)
    ] = DEFAULT.max_concurrent,
    max_measured: Annotated[
        int, _setting("MAX_MEASURED", "Deploys that are measured at a time in the whole cluster.", min=1)
    ] = DEFAULT.max_measured,
    max_rate: Annotated[
        int, _setting("MAX_RATE", "The most requests per second of a drill.", min=1, max=200_000)
    ] = DEFAULT.max_rate,
    max_seconds: Annotated[
        int, _setting("MAX_SECONDS", "The longest that a drill may take.", min=1, max=43_200)
    ] = DEFAULT.max_seconds,
    runner: Annotated[
        str,
        _setting("RUNNER", "JSON with the runners' image, pullSecrets, labels, resources or tolerations."),
    ] = "{}",
    workload_metrics: Annotated[
        bool, _setting("WORKLOAD_METRICS", "Also give metrics by namespace and workload.")
    ] = False,
    admission_certificates: Annotated[
        Path | None,
        _setting(
            "ADMISSION_CERTIFICATES",
            "Serve the admission webhook, with this folder's tls.crt and tls.key.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    admission_port: Annotated[
        int, _setting("ADMISSION_PORT", "The webhook's port.", min=1, max=65535)
    ] = DEFAULT.admission_port,
    host: Annotated[
        str, _setting("HOST", "The address for health, metrics and the webhook; * is all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, _setting("PORT", "The port of /healthz, /readyz and /metrics.", min=0, max=65535)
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
        workload_metrics=workload_metrics,
        admission_certificates=admission_certificates,
        admission_port=admission_port,
    )
    run(installation, None if host == "*" else host, port)
