"""Applies the manifests and drills their workloads, each in a `lastcall drill` process of its own."""

import asyncio
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from lastcall.ci.cluster import Cluster
from lastcall.ci.programs import LASTCALL, run_program
from lastcall.ci.reports import Reports
from lastcall.ci.schedule import drill_all
from lastcall.ci.targets import Application, Target
from lastcall.kube.client import ApiError
from lastcall.kube.resources import SERVICES, WORKLOADS
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import DrillResult
from lastcall.model.errors import InputError
from lastcall.objects.drill_annotations import ENQUEUE
from lastcall.objects.fields.paths import dig
from lastcall.report.saved import load_result

REFUSED = (
    "It was not drilled: `lastcall drill` refused its input, and the log says why. "
    "Annotations such as lastcall.dev/drill-port give one workload its own settings."
)


@dataclass(frozen=True)
class DrillSettings:
    workloads: Sequence[tuple[str, str, str]]
    """Each as it was written, with its kind and its name. Empty: all but data stores."""
    options: Sequence[str]
    """For `lastcall drill`."""
    worker_options: Sequence[str]
    """In place of those, where no Service sends the workload requests."""
    enqueues: bool
    """The options add jobs themselves, or drill a copy, so no annotation may add any to the live queue."""
    restarts: bool
    """The options ask for no eviction, trigger or copy."""
    at_once: int
    ready_seconds: float


class Drills:
    def __init__(
        self, cluster: Cluster, settings: DrillSettings, reports: Reports, show: Callable[[str], None]
    ) -> None:
        self._refused: set[str] = set()
        self._cluster = cluster
        self._settings = settings
        self._reports = reports
        self._show = show
        self._application = Application([])

    async def run(self, manifests: bytes) -> None:
        applied = await self._cluster.apply(manifests)
        # The namespace may have had Services before.
        services = await self._cluster.kube.items(SERVICES, self._cluster.namespace)
        self._application = Application([obj for obj in applied if obj["kind"] != "Service"] + services)
        targets = await self._targets()
        self._reports.expected = {_report_name(target): self._unfinished(target) for target in targets}
        for workload in self._application.workloads:
            await self._cluster.wait_until_ready(workload, self._settings.ready_seconds)
        # Each drill checks for room in a quota, but two at once would count on the same room.
        at_once = 1 if await self._cluster.may_have_quota() else self._settings.at_once
        await drill_all(targets, self._drill, at_once)
        if self._refused:
            raise InputError(f"`lastcall drill` refused its input for {', '.join(sorted(self._refused))}")

    async def _targets(self) -> list[Target]:
        if not self._settings.workloads:
            targets, self._reports.skipped = self._application.choose()
            return targets
        chosen: dict[tuple[str, str], Target] = {}
        for written, kind, name in self._settings.workloads:
            try:
                workload = await self._cluster.kube.get(WORKLOADS[kind], self._cluster.namespace, name)
            except ApiError as error:
                if error.status == 404:
                    raise InputError(f"--workload {written}: the namespace has no such workload") from error
                raise
            chosen.setdefault((kind, name), self._application.target(written, workload))
        return list(chosen.values())

    async def _drill(self, target: Target) -> DrillResult:
        name = _report_name(target)
        if target.name in self._refused:
            return self._unfinished(target, REFUSED)
        if name in self._reports.results:
            print(
                f"Drilling {target.name} again, alone: another drill may have disturbed it.", file=sys.stderr
            )
            await self._cluster.wait_until_ready(target.workload, self._settings.ready_seconds)
        evict = ["--evict"] if self._settings.restarts and not target.can_restart else []
        options = self._settings.options if target.takes_requests else self._settings.worker_options
        with TemporaryDirectory(prefix="lastcall-") as folder:
            saved = Path(folder, "result.json")
            command = [
                *LASTCALL,
                "drill",
                target.name,
                *self._cluster.flags,
                "--yes",
                f"--output=json={saved}",
            ]
            finished = await run_program(
                [*command, *evict, *self._enqueue(target), *options],
                self._cluster.environment,
                label=f"[{target.name}] ",
            )
            result = load_result(str(saved)) if await asyncio.to_thread(saved.exists) else None
        self._show(finished.stdout.decode(errors="replace"))
        if finished.exit_code == InputError.exit_code:
            self._refused.add(target.name)
            result = self._unfinished(target, REFUSED)
        if not isinstance(result, DrillResult):
            result = self._unfinished(target)
        if name in self._reports.results:
            result.notes.append("It did not pass while other drills ran. This is a second drill, run alone.")
        self._reports.add(name, result)
        return result

    def _enqueue(self, target: Target) -> list[str]:
        """A manifest's command runs in the workload's own pod, where its author runs code anyway."""
        script = dig(target.workload, "metadata", "annotations", ENQUEUE)
        if not script or self._settings.enqueues:
            return []
        inside = shlex.join(["kubectl", *self._cluster.flags, "exec", target.name, "--", "sh", "-c", script])
        # The pod that kubectl picks may be about to stop.
        return [f"--enqueue={inside} || {{ sleep 1; {inside}; }}"]

    def _unfinished(
        self, target: Target, reason: str = "Its drill gave no result: see the log."
    ) -> DrillResult:
        kind, name = target.workload["kind"], target.workload["metadata"]["name"]
        return DrillResult(
            verdict="inconclusive",
            reasons=[reason],
            started_at=datetime.now(UTC),
            rate=0,
            target=WorkloadRef(kind=kind, namespace=self._cluster.namespace, name=name),
            stage="cluster",
        )


def _report_name(target: Target) -> str:
    return f"drill-{target.name.replace('/', '-')}"
