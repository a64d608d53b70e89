"""`lastcall audit`"""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from lastcall.audit.baseline import set_aside_known
from lastcall.audit.engine import WorkloadAudit, summarize
from lastcall.audit.forks import in_forks
from lastcall.audit.profiles import audit_under
from lastcall.cli.options import cluster as cluster_options
from lastcall.cli.options import manifests as manifest_options
from lastcall.cli.options.declare import with_groups
from lastcall.cli.options.manifests import GivenProfiles, ImageFlags, RenderFlags
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.files.read.tree import existing
from lastcall.files.render.manifests import Manifests
from lastcall.model.audit import AuditResult, DrillEvidence, FailOn, InputProblem
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.objects.fields.read_fields import NAMED_ANNOTATIONS
from lastcall.objects.inventory.index import Entry, Inventory
from lastcall.objects.inventory.selectors import matches, parse_selector
from lastcall.objects.teams import team_of


@dataclass
class _Outcome:
    audits: list[WorkloadAudit]
    problems: list[InputProblem]
    sources: list[str]
    not_checked: list[InputProblem] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    blind: bool = False
    """RBAC denied reading the objects that nearly every rule needs."""


@with_groups
def command(
    render: RenderFlags,
    images: ImageFlags,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Files, folders, charts or overlays; - is standard input."),
    ] = None,
    profile: manifest_options.ProfileOption = None,
    fail_on: Annotated[FailOn, typer.Option(help="The lowest severity that fails the audit.")] = "error",
    baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The JSON of an earlier audit. Its findings are left out."),
    ] = None,
    selector: Annotated[
        str, typer.Option("--selector", "-l", metavar="SELECTOR", help="Only workloads with these labels.")
    ] = "",
    team_label: manifest_options.TeamLabelOption = None,
    namespace: manifest_options.NamespaceOption = None,
    kube_version: manifest_options.KubeVersionOption = None,
    output: OutputOption = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Audit a live cluster.", rich_help_panel=cluster_options.PANEL)
    ] = False,
    all_namespaces: Annotated[
        bool,
        typer.Option(
            "--all-namespaces", "-A", help="Every namespace.", rich_help_panel=cluster_options.PANEL
        ),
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
    if cluster and render != RenderFlags():
        raise InputError("--cluster renders nothing, so it takes no option for charts and overlays")
    manifest_options.pause_garbage_collection()
    outputs = Outputs(output)
    outputs.spare(baseline, *profile or [], *paths or [], *render.values or [])
    auditor = Auditor(profile, fail_on, baseline, selector, team_label)
    if paths:
        manifests = manifest_options.read_manifests(paths, render.options(namespace, kube_version), images)
        outputs.finish(auditor.audit_files(manifests, paths))
    outputs.finish(
        auditor.result(_audit_cluster(kubeconfig, context, namespace, all_namespaces, auditor, images))
    )


class Auditor:
    """Made first, so that a wrong profile, baseline or selector is refused before anything is rendered."""

    def __init__(
        self,
        profile: list[str] | None = None,
        fail_on: FailOn = "error",
        baseline: str | None = None,
        selector: str = "",
        team_label: str | None = None,
    ) -> None:
        self.has_profiles = bool(profile)
        self._profiles, self._fail_on, self._team_label = GivenProfiles(profile), fail_on, team_label
        if team_label:
            NAMED_ANNOTATIONS.add(team_label)
        self._selector = parse_selector(selector) if selector else None
        self._baseline = None
        if baseline:
            from lastcall.files.read.baseline import load_baseline

            self._baseline = load_baseline(baseline)

    def selects(self, entry: Entry) -> bool:
        return matches(self._selector, entry.labels)

    def audit_files(self, manifests: Manifests, paths: Sequence[str]) -> AuditResult:
        chosen = [(inventory, entry) for inventory, entry in manifests.workloads() if self.selects(entry)]
        audits = self.audit_all(chosen, self.audit)
        sources = [f"{Path.cwd().name}/" if Path(path) == Path() else path for path in paths]
        return self.result(_Outcome(audits, list(manifests.problems), sources, manifests.not_checked))

    def audit_all(
        self, chosen: Sequence[tuple[Inventory, Entry]], audit: Callable[[Inventory, Entry], WorkloadAudit]
    ) -> list[WorkloadAudit]:
        # This notes which profiles are used, which a fork could not.
        for each in chosen if self.has_profiles else ():
            self._profiles.selecting(*each)
        return in_forks(lambda each: self._with_team(audit(*each), *each), chosen)

    def audit(
        self, inventory: Inventory, entry: Entry, evidence: DrillEvidence | None = None
    ) -> WorkloadAudit:
        return audit_under(inventory, entry, self._profiles.selecting(inventory, entry), evidence)

    def _with_team(self, audit: WorkloadAudit, inventory: Inventory, entry: Entry) -> WorkloadAudit:
        if self._team_label:
            team = team_of(inventory, entry, self._team_label)
            audit.workload = replace(audit.workload, team=team)
        return audit

    def result(self, outcome: _Outcome) -> AuditResult:
        audits, problems = outcome.audits, outcome.problems
        if not audits and not problems:
            which = " with these labels" if self._selector else ""
            problems.append(InputProblem(message=manifest_options.NO_WORKLOAD + which))
        if self._baseline:
            set_aside_known(audits, self._baseline, existing)
        skipped = outcome.skipped + self._profiles.unused
        result = summarize(audits, self._fail_on, problems, skipped, outcome.not_checked)
        result.audited_at = datetime.now(UTC).replace(microsecond=0)
        result.sources, result.team_label = outcome.sources, self._team_label
        if outcome.blind and result.verdict == "pass":
            result.verdict = "inconclusive"
        return result


def _audit_cluster(
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    everywhere: bool,
    auditor: Auditor,
    flags: ImageFlags,
) -> _Outcome:
    import asyncio

    from lastcall.kube.cache import ClusterCache
    from lastcall.kube.client import connect
    from lastcall.kube.snapshot import read_cluster

    async def read() -> tuple[ClusterCache, str]:
        async with connect(kubeconfig, context) as kube:
            scope = None if everywhere else namespace or kube.namespace
            where = f"namespace {scope}" if scope else "all namespaces"
            return await read_cluster(kube, scope), f"context {kube.context}, {where}"

    images = flags.lookup(())
    cache, source = asyncio.run(read())
    inventory = cache.inventory
    images.prepare(inventory)
    entries = [entry for entry in inventory.workloads() if auditor.selects(entry)]
    entries.sort(key=lambda entry: (entry.key.namespace, entry.key.name, entry.key.kind))
    blind = not inventory.unread.isdisjoint(("Deployment", "Service"))
    if blind and not entries:
        raise EnvironmentFailedError(f"no workload could be read. {' '.join(cache.skipped_checks[:3])}")

    def audit(inventory: Inventory, entry: Entry) -> WorkloadAudit:
        if auditor.has_profiles:
            return auditor.audit(inventory, entry, cache.evidence(entry.key))
        return cache.audit(entry.key)

    audits = auditor.audit_all([(inventory, entry) for entry in entries], audit)
    _aim_commands(audits, {"--kubeconfig": kubeconfig, "--context": context})
    return _Outcome(audits, cache.problems, [source], images.not_checked(), cache.skipped_checks, blind)


def _aim_commands(audits: list[WorkloadAudit], options: dict[str, str | None]) -> None:
    """A pasted command must reach the cluster that was audited, and not the default one."""
    words = "".join(f" {name} {shlex.quote(value)}" for name, value in options.items() if value)
    for finding in (finding for audit in audits for finding in audit.findings):
        if finding.command:
            finding.command += words
