"""`lastcall audit`"""

import shlex
from dataclasses import dataclass
from typing import Annotated

import typer

from lastcall.audit.baseline import drop_known
from lastcall.audit.engine import WorkloadAudit, audit_workload, summarize
from lastcall.cli import cluster_options, manifest_options
from lastcall.cli.manifest_options import GivenProfiles
from lastcall.cli.output import OutputOption, Outputs
from lastcall.files.baseline import load_baseline
from lastcall.files.manifests import load, read_files
from lastcall.model.audit import DrillEvidence, FailOn, InputProblem
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.objects.inventory import Entry, Inventory
from lastcall.objects.selectors import matches, parse_selector


@dataclass
class _Outcome:
    audits: list[WorkloadAudit]
    problems: list[InputProblem]
    skipped: list[str]
    blind: bool = False
    """Missing rights hid what nearly every rule rests on."""


def command(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Files or folders; - is standard input.")
    ] = None,
    profile: manifest_options.ProfileOption = None,
    fail_on: Annotated[FailOn, typer.Option(help="The lowest severity that fails the audit.")] = "error",
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="An earlier `-o json`, whose findings are left out.")
    ] = None,
    selector: Annotated[str, typer.Option("--selector", "-l", help="Only workloads with these labels.")] = "",
    namespace: manifest_options.NamespaceOption = None,
    kube_version: manifest_options.KubeVersionOption = None,
    output: OutputOption = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Audit a live cluster.", rich_help_panel=cluster_options.PANEL)
    ] = False,
    all_namespaces: Annotated[
        bool,
        typer.Option("--all-namespaces", "-A", help="Audit them all.", rich_help_panel=cluster_options.PANEL),
    ] = False,
    kubeconfig: cluster_options.Kubeconfig = None,
    context: cluster_options.Context = None,
) -> None:
    """Find what will lose requests in a rollout, in manifests or on a cluster."""
    if bool(paths) == cluster:
        raise InputError("name files or folders, - for standard input, or else --cluster")
    if not cluster and (all_namespaces or kubeconfig or context):
        raise InputError("-A, --kubeconfig and --context need --cluster")
    if cluster and (kube_version or (namespace and all_namespaces)):
        raise InputError("--cluster takes -n or -A, and finds the Kubernetes version by itself")
    manifest_options.pause_garbage_collection()
    outputs, profiles, wanted = Outputs(output), GivenProfiles(profile), parse_selector(selector)
    outputs.spare(baseline, *profile or [], *paths or [])
    known = load_baseline(baseline) if baseline else []
    if paths:
        outcome = _audit_files(
            paths, namespace, manifest_options.kube_version(kube_version), wanted, profiles
        )
    else:
        given = profiles if profile else None
        outcome = _audit_cluster(kubeconfig, context, namespace, all_namespaces, wanted, given)
    if not outcome.audits and not outcome.problems:
        which = " with these labels" if selector else ""
        outcome.problems.append(InputProblem(message=manifest_options.NO_WORKLOAD + which))
    baselined = drop_known(outcome.audits, known)
    result = summarize(outcome.audits, fail_on, outcome.problems, outcome.skipped + profiles.unused)
    result.baselined = baselined
    if outcome.blind and result.verdict == "pass":
        result.verdict = "inconclusive"
    outputs.finish(result)


def _audit(
    inventory: Inventory, entry: Entry, profiles: GivenProfiles, evidence: DrillEvidence | None = None
) -> WorkloadAudit:
    if selected := profiles.selecting(inventory, entry):
        from lastcall.audit.profiles import audit_under

        return audit_under(inventory, entry, selected, evidence)
    return audit_workload(inventory, entry, evidence=evidence)


def _audit_files(
    paths: list[str],
    namespace: str | None,
    version: tuple[int, int] | None,
    wanted: KubeObject,
    profiles: GivenProfiles,
) -> _Outcome:
    sources, unread = read_files(paths)
    manifests = load(sources, namespace, version)
    entries = [entry for entry in manifests.workloads() if matches(wanted, entry.labels)]
    audits = [_audit(manifests.inventory, entry, profiles) for entry in entries]
    return _Outcome(audits, unread + manifests.problems, manifests.passed_over)


def _audit_cluster(
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    everywhere: bool,
    wanted: KubeObject,
    profiles: GivenProfiles | None,
) -> _Outcome:
    import asyncio

    from lastcall.kube.cache import ClusterCache
    from lastcall.kube.client import connect
    from lastcall.kube.snapshot import read_cluster

    async def read() -> ClusterCache:
        async with connect(kubeconfig, context) as kube:
            return await read_cluster(kube, None if everywhere else namespace or kube.namespace)

    cache = asyncio.run(read())
    inventory = cache.inventory
    entries = [entry for entry in inventory.workloads() if matches(wanted, entry.labels)]
    entries.sort(key=lambda entry: (entry.key.namespace, entry.key.name, entry.key.kind))
    blind = not inventory.unread.isdisjoint(("Deployment", "Service"))
    if blind and not entries:
        raise EnvironmentFailedError(f"no workload could be read. {' '.join(cache.skipped_checks[:3])}")
    if profiles:
        audits = [_audit(inventory, entry, profiles, cache.evidence(entry.key)) for entry in entries]
    else:
        audits = [cache.audit(entry.key) for entry in entries]
    _aim_commands(audits, {"--kubeconfig": kubeconfig, "--context": context})
    return _Outcome(audits, cache.problems, cache.skipped_checks, blind)


def _aim_commands(audits: list[WorkloadAudit], options: dict[str, str | None]) -> None:
    """A pasted command must reach the cluster that was audited, and not the default one."""
    words = "".join(f" {name} {shlex.quote(value)}" for name, value in options.items() if value)
    for finding in (finding for audit in audits for finding in audit.findings):
        if finding.command:
            finding.command += words
