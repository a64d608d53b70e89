"""`lastcall ci`."""

import os
import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from lastcall.ci.cluster import open_cluster, unique_name
from lastcall.ci.drills import Drills, DrillSettings
from lastcall.ci.manifests import as_json, named_namespaces, objects_to_apply
from lastcall.ci.programs import require
from lastcall.ci.reports import Reports
from lastcall.cli.commands.audit import Auditor
from lastcall.cli.drilling.cluster import parse_target
from lastcall.cli.interrupt import run_interruptible
from lastcall.cli.main import build_app
from lastcall.cli.options import manifests as manifest_options
from lastcall.cli.options.declare import option, with_groups
from lastcall.cli.options.jobs import JobFlags
from lastcall.cli.options.manifests import RenderFlags
from lastcall.cli.options.output import EXIT_CODES, Outputs, exit_code, write_stdout
from lastcall.drill.running.waiting import run_unless_stopped
from lastcall.files.render.manifests import Manifests, load
from lastcall.model.audit import FailOn
from lastcall.model.errors import EnvironmentFailedError, InputError, LastcallError
from lastcall.model.options import DEFAULT_BASE_IMAGE
from lastcall.objects.fields.paths import duration
from lastcall.report.words import printable_lines

CLUSTER = "Cluster"
MOST_AT_ONCE = 4
WITHOUT_REQUESTS = (
    "repeat",
    "max_seconds",
    "evict",
    "trigger",
    "copy",
    "connect",
    "env",
    "skip_init",
    "no_jobs",
    "enqueue",
    *(field.name for field in fields(JobFlags)),
)


@dataclass(frozen=True)
class CiClusterFlags:
    context: Annotated[
        str | None,
        option(
            metavar="NAME", text="A context of your kubeconfig. Default: a new kind cluster.", panel=CLUSTER
        ),
    ] = None
    namespace: Annotated[
        str | None,
        option(
            "--namespace",
            "-n",
            metavar="NAME",
            text="Where to apply the manifests. Default: a new namespace.",
            panel=CLUSTER,
        ),
    ] = None
    image: Annotated[
        list[str] | None,
        option("--image", metavar="IMAGE", text="A local Docker image to load into kind.", panel=CLUSTER),
    ] = None
    kind_config: Annotated[
        str | None, option(metavar="FILE", text="kind's configuration.", panel=CLUSTER)
    ] = None
    base_image: Annotated[
        str | None,
        option(
            metavar="IMAGE",
            text=f"The Python image of the pod that sends the load. Default: {DEFAULT_BASE_IMAGE}.",
            panel=CLUSTER,
        ),
    ] = None
    runner_image: Annotated[
        str | None,
        option(metavar="IMAGE", text="lastcall's own image, in place of --base-image.", panel=CLUSTER),
    ] = None

    def drill_options(self) -> list[str]:
        images = {"--base-image": self.base_image, "--image": self.runner_image}
        return [f"{flag}={image}" for flag, image in images.items() if image]

    def choose_namespace(self, new: str, named: set[str]) -> str:
        """On a cluster that others use, a namespace that only the manifests name could be production."""
        if not (self.context or self.namespace) and len(named) == 1:
            return next(iter(named))
        if other := sorted(named - {new}):
            raise InputError(
                f"the manifests name the namespace {' and '.join(other)}. All objects go into one namespace: "
                "name it with --namespace, or take it out of the manifests"
            )
        return new


@with_groups
def command(
    invocation: typer.Context,
    *,
    drill_options: Annotated[
        list[str] | None, typer.Argument(metavar="[-- OPTION...]", help="Options of `lastcall drill`.")
    ] = None,
    manifests: Annotated[
        list[str],
        option(metavar="PATH", text="A file, folder, chart or overlay; - is stdin. Can be repeated."),
    ],
    workload: Annotated[
        list[str] | None, option(metavar="KIND/NAME", text="What to drill. Default: all but data stores.")
    ] = None,
    parallel: Annotated[
        int | None,
        option(
            metavar="N", text=f"Drills at once. Default: one per CPU, at most {MOST_AT_ONCE}.", min=1, max=32
        ),
    ] = None,
    ready_timeout: Annotated[
        str, option(metavar="TIME", text="How long to wait for each workload to become ready.")
    ] = "5m",
    reports: Annotated[str, option(metavar="FOLDER", text="Where the reports go.")] = "lastcall-reports",
    profile: manifest_options.ProfileOption = None,
    baseline: Annotated[str | None, option(metavar="FILE", text="The audit's baseline.")] = None,
    fail_on: Annotated[FailOn, typer.Option(help="The lowest severity that fails the audit.")] = "error",
    team_label: manifest_options.TeamLabelOption = None,
    cluster: CiClusterFlags,
    render: RenderFlags,
) -> None:
    """Audit manifests, apply them to a cluster, drill their workloads, and keep the reports."""
    # An unset shell variable must not turn into a default.
    own = {name: value for name, value in invocation.params.items() if name != "drill_options"}
    if empty := [
        name for name, value in own.items() if "" in (value if isinstance(value, list | tuple) else [value])
    ]:
        raise InputError(f"--{empty[0].replace('_', '-')} is empty")
    if cluster.image and cluster.context and not cluster.context.startswith("kind-"):
        raise InputError(
            f"--image loads only into kind: push the image to where {cluster.context} can pull it"
        )
    settings = _drill_settings(
        workload or [], [*cluster.drill_options(), *(drill_options or [])], parallel, ready_timeout
    )
    if baseline and Path(baseline).resolve() == Path(reports, "audit.json").resolve():
        raise InputError(f"this run's audit would overwrite {baseline}: keep the baseline in another place")
    auditor = Auditor(profile, fail_on, baseline, team_label=team_label)
    folder, failure = Reports(reports), None
    try:
        # Read as `lastcall audit` reads them, so that its baseline fits.
        read = manifest_options.read_manifests(manifests, render.options(None))
        folder.add("audit", audit := auditor.audit_files(read, manifests))
        Outputs(None).write(audit)
        if exit_code(audit) == InputError.exit_code:
            raise InputError("the audit could not read the manifests")
        _apply_and_drill(read, render, cluster, settings, folder)
    except LastcallError as error:
        failure = error
    write_stdout(folder.finish(str(failure) if failure else None))
    by_name = {name: exit_code(result) for name, result in folder.results.items()}
    codes, unpassed = set(by_name.values()), ", ".join(name for name, code in by_name.items() if code)
    tally = f"Not passed: {unpassed}. " if unpassed else "" if failure else "Everything passed. "
    print(f"{tally}The reports are in {reports}.", file=sys.stderr)
    if isinstance(failure, InputError) or (failure and EXIT_CODES["fail"] not in codes):
        raise failure
    if failure:
        print(f"error: {printable_lines(str(failure))}", file=sys.stderr)
    raise typer.Exit(min(codes - {0}, default=0))


def _drill_settings(
    workloads: list[str], options: list[str], parallel: int | None, ready_timeout: str
) -> DrillSettings:
    """Wrong options of `lastcall drill` are refused here, before there is a cluster."""
    drill = typer.main.get_group(build_app(("drill",))).commands["drill"]
    given = drill.make_context("lastcall drill", ["deploy/NAME", *options]).params
    if len(given["target"]) > 1:
        raise InputError("only options of `lastcall drill` can follow --; name a workload with --workload")
    if misplaced := [
        name for name in ("namespace", "context", "kubeconfig", "local", "dry_run") if given[name]
    ]:
        raise InputError(f"--{misplaced[0].replace('_', '-')} cannot come after --")
    if (ready_seconds := duration(ready_timeout)) is None:
        raise InputError("--ready-timeout takes a time such as 90s or 5m")
    # One trigger or URL may touch any workload.
    alone = given["trigger"] or given["url"]
    return DrillSettings(
        workloads=[(written, *parse_target([written])) for written in workloads],
        options=options,
        enqueues=bool(given["enqueue"] or given["copy"]),
        worker_options=options if given["url"] else _for_workers(given),
        restarts=not (given["trigger"] or given["evict"] or given["copy"]),
        at_once=1 if alone else parallel or min(os.cpu_count() or 1, MOST_AT_ONCE),
        ready_seconds=ready_seconds or float("inf"),  # as for kubectl, 0 is no limit
    )


def _for_workers(given: dict[str, Any]) -> list[str]:
    """The options that apply to a workload which takes no requests."""
    flags = {f"--{name.replace('_', '-')}": given.get(name) for name in WITHOUT_REQUESTS}
    return [
        flag if each is True else f"{flag}={each}"
        for flag, value in flags.items()
        for each in (value if isinstance(value, list | tuple) else [value])
        if each
    ]


def _apply_and_drill(
    read: Manifests, render: RenderFlags, flags: CiClusterFlags, settings: DrillSettings, folder: Reports
) -> None:
    require("kubectl")
    namespace = flags.namespace or unique_name()
    # Rendered again: a chart needs the real namespace, and the audit leaves Secrets out.
    whole = load(replace(read.input, options=render.options(namespace, to_apply=True)))
    manifest_options.print_tool_messages(whole)
    objects = objects_to_apply(whole)
    namespace = flags.choose_namespace(namespace, named_namespaces(objects))

    async def work() -> None:
        async with open_cluster(flags.context, namespace, flags.kind_config, flags.image or []) as cluster:
            await Drills(cluster, settings, folder, write_stdout).run(as_json(objects))

    if not run_interruptible(lambda interrupt: run_unless_stopped(work(), interrupt)):
        raise EnvironmentFailedError("interrupted")
