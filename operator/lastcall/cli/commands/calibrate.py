"""`lastcall calibrate`."""

from pathlib import Path
from typing import Annotated

from lastcall.cli.drilling.session import ClusterFlags, Site, pairs
from lastcall.cli.options.declare import option, with_groups
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.cli.options.validation import validated
from lastcall.drill.stage import Stage
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.options import DrillOptions

INGRESS = "Through an Ingress"
SERVICE_WATCH_SECONDS, INGRESS_WATCH_SECONDS = 5, 30
RATE_PER_RUNNER = 25


@with_groups
def command(
    *,
    repeat: Annotated[int, option(metavar="N", text="Pods to replace; the longest lag counts.")] = 3,
    longest_lag: Annotated[
        int | None,
        option(
            metavar="SECONDS",
            text=f"How long to watch each deleted pod. "
            f"Default: {SERVICE_WATCH_SECONDS}, or {INGRESS_WATCH_SECONDS} with --host.",
            min=2,
            max=600,
        ),
    ] = None,
    runners: Annotated[
        int,
        option(
            metavar="N",
            text="Pods that send load, spread over the nodes. The longest lag counts.",
            min=1,
            max=32,
        ),
    ] = 3,
    output: OutputOption = None,
    save: Annotated[
        Path | None,
        option(metavar="FILE", text="Add the measurement to this manifest, for audits and fixes of files."),
    ] = None,
    host: Annotated[
        str | None,
        option("--host", metavar="HOST", text="Make an Ingress for this unused host name.", panel=INGRESS),
    ] = None,
    ingress_class: Annotated[
        str | None, option(metavar="NAME", text="The Ingress's class.", panel=INGRESS)
    ] = None,
    annotation: Annotated[
        list[str] | None, option(metavar="KEY=VALUE", text="An annotation for the Ingress.", panel=INGRESS)
    ] = None,
    cluster: ClusterFlags,
) -> None:
    """Measure how long this cluster routes to a deleted pod, and keep that for later audits."""
    from lastcall.cli.options.lag_file import LagFile
    from lastcall.stages.cluster.calibration import CalibrationStage

    outputs = Outputs(output)
    outputs.spare(str(save) if save else None)
    file = save and LagFile(save)
    if (ingress_class or annotation) and not host:
        raise InputError("--ingress-class and --annotation need --host")
    ingress: KubeObject = {
        "metadata": {"annotations": pairs(annotation, "--annotation")},
        "spec": {"ingressClassName": ingress_class, "rules": [{"host": host}]},
    }
    watched = longest_lag or (INGRESS_WATCH_SECONDS if host else SERVICE_WATCH_SECONDS)
    options = validated(
        DrillOptions,
        rate=RATE_PER_RUNNER * runners,
        lanes=["fresh"],
        keep_going=True,
        repeat=repeat,
        max_seconds=900 + max(0, repeat) * watched,
    )

    def stage(site: Site) -> Stage:
        return CalibrationStage(
            site.kube, site.namespace, watched, ingress if host else None, site.runner, site.run_id, runners
        )

    result = cluster.drill(stage, options, subject="demo")
    if file:
        file.add(result)
    outputs.finish(result)
