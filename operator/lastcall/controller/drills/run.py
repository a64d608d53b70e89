"""Run one ResilienceDrill, from its claim to its stored verdict."""

import asyncio
import logging
from contextlib import suppress
from typing import cast

from pydantic import ValidationError
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from lastcall.audit.evidence import template_digest
from lastcall.controller.context import Context
from lastcall.controller.drills.permission import Permit, RefusedError, mode_of, require_opt_in, require_role
from lastcall.controller.drills.status import RUNNING, DrillChangedError
from lastcall.controller.drills.sweep import run_id_of
from lastcall.drill.engine import Hooks, run_drill
from lastcall.drill.stage import Stage
from lastcall.kube.cache import describe, key_of
from lastcall.kube.client import ApiError
from lastcall.kube.resources import WORKLOADS
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.custom_resource import LocalWorkload
from lastcall.model.drill import DrillResult, Phase
from lastcall.model.drill_resource import Demo, DrillPhase, DrillSpec
from lastcall.model.errors import EnvironmentFailedError, InputError, describe_invalid
from lastcall.model.options import RunnerSettings
from lastcall.records.merge import Drilled
from lastcall.records.store import drilled, record_drill, subject_of
from lastcall.stages.cluster.copy import CopyStage
from lastcall.stages.cluster.demo import DemoStage
from lastcall.stages.cluster.lag_records import keep_lags
from lastcall.stages.cluster.stage import ClusterStage
from lastcall.stages.cluster.watch import WatchStage

RETRY_SECONDS = 300
"""How long to keep trying to store a verdict while the API server is down."""
COPY_NAME = "lastcall-copy"
"""Always the same, since RBAC can limit a right to one name. A namespace has one drill at a time."""
NOT_KEPT = "The verdict could not be kept as evidence"

log = logging.getLogger(__name__)


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, ApiError) and (error.status in (0, 429) or error.status >= 500)


_with_retries = retry(
    retry=retry_if_exception(_is_temporary),
    wait=wait_fixed(1),
    stop=stop_after_delay(RETRY_SECONDS),
    reraise=True,
)


class DrillRun:
    def __init__(self, context: Context, drill: KubeObject) -> None:
        self._context, self._kube, self._drill = context, context.kube, drill
        self._namespace = drill["metadata"]["namespace"]
        self._status = context.status_writer(drill)
        self._why_stopped: str | None = None
        self._workload: KubeObject | None = None
        self._drilled: Drilled | None = None
        self._mode, self._deploy = mode_of(drill["spec"]), context.deploys.get(key_of(drill))
        self._begun = self._deploy.measurement if self._deploy else None
        self._interrupt = self._begun.interrupt if self._begun else asyncio.Event()

    def stop(self, why: str) -> None:
        self._why_stopped = self._why_stopped or why
        self._interrupt.set()

    async def run(self) -> None:
        with suppress(DrillChangedError):
            await self._status.claim()
            outcome = await self._outcome()
            if isinstance(outcome, DrillResult):
                # The evidence comes first: once the drill is Finished, a schedule may look at the workload.
                await self._keep_as_evidence(outcome)
                if self._workload and self._mode != "copy":
                    await keep_lags(self._kube, outcome)
                await _with_retries(self._status.conclude)(outcome)
            else:
                await _with_retries(self._status.give_up)(RUNNING, *outcome)

    async def _outcome(self) -> DrillResult | tuple[str, str]:
        """A result, or the reason and message of a drill that gave none."""
        try:
            result = await self._measure(DrillSpec.model_validate(self._drill["spec"]))
        except ValidationError as error:
            return "Refused", f"Refused: {describe_invalid(error)}"
        except InputError as error:
            return "Refused", f"Refused: {error}"
        except EnvironmentFailedError as error:
            return "Inconclusive", f"The drill could not run: {error}"
        except Exception:
            log.exception("%s broke", describe(key_of(self._drill)))
            return "Inconclusive", "The operator had an internal error; its log has the details."
        if self._why_stopped and result.verdict == "inconclusive":
            result.reasons.insert(0, f"Stopped: {self._why_stopped}.")
        return result

    async def _keep_as_evidence(self, result: DrillResult) -> None:
        if self._workload is None or result.verdict == "inconclusive":
            return
        if self._drilled is None:
            result.reasons.append(
                f"{NOT_KEPT}: the operator had not yet audited this version of the workload."
            )
            return
        key, uid = key_of(self._workload), self._workload["metadata"]["uid"]
        try:
            if stored := await _with_retries(record_drill)(self._kube, key, uid, self._drilled, result):
                self._context.records.put(stored)
        except ApiError as error:
            result.reasons.append(f"{NOT_KEPT}: {error}.")

    async def _measure(self, spec: DrillSpec) -> DrillResult:
        if self._mode == "deploy" and not self._deploy:
            raise RefusedError(
                "only the operator creates drills with disruption: deploy, when it sees one begin"
            )
        if spec.workload:
            self._workload = await self._read(spec.workload)
            # A verdict belongs to the template whose pods stop, which in a deploy is the one before.
            cache, name = self._context.cache, self._drill["metadata"]["name"]
            if subject := self._deploy.subject if self._deploy else subject_of(cache, self._workload):
                self._drilled = drilled(
                    cache, key_of(self._workload), name, subject, of_copy=self._mode == "copy"
                )
        permit = Permit(spec, self._context.installation, self._workload)
        if self._workload:
            # A rehearsal has asked too, but the role can have been taken away since.
            await require_role(self._kube, self._workload, self._mode, self._context.installation)
        if self._begun:
            await self._status.enter("Following")
            return await self._begun.result
        runner = await self._context.runner_settings(permit.headers_secret)
        if spec.workload:
            stage = self._workload_stage(spec.workload, permit, runner)
        else:
            stage = self._demo_stage(spec.demo or Demo(), runner)
        hooks = Hooks(confirm=permit.confirm, phase=self._enter)
        return await run_drill(stage, permit.options, hooks=hooks, interrupt=self._interrupt)

    async def _read(self, workload: LocalWorkload) -> KubeObject:
        try:
            return await self._kube.get(WORKLOADS[workload.kind], self._namespace, workload.name)
        except ApiError as error:
            if error.status == 404:
                raise RefusedError(
                    f"there is no {workload.kind} {workload.name} in this namespace"
                ) from error
            raise

    def _workload_stage(self, workload: LocalWorkload, permit: Permit, runner: RunnerSettings) -> Stage:
        target = WorkloadRef(kind=workload.kind, namespace=self._namespace, name=workload.name)
        settings = (self._kube, target, permit.cluster, runner, run_id_of(self._drill))
        if self._deploy:
            return WatchStage(*settings, old_pods=self._deploy.pods)
        if self._mode == "copy":
            return CopyStage(*settings, name=COPY_NAME)
        return ClusterStage(*settings)

    def _demo_stage(self, demo: Demo, runner: RunnerSettings) -> Stage:
        if not (namespace := self._context.installation.demo_namespace):
            raise RefusedError("demo drills are off in this installation")
        return DemoStage(self._kube, namespace, demo.fault, runner, run_id_of(self._drill))

    async def _enter(self, phase: Phase) -> None:
        if phase == "disrupting":
            await self._confirm_still_allowed()
        if phase not in ("checking", "waiting"):
            await self._status.enter(cast(DrillPhase, phase.capitalize()))

    async def _confirm_still_allowed(self) -> None:
        if frozen := await self._context.freeze.reason_now():
            raise EnvironmentFailedError(frozen)
        if self._workload is None:
            return
        key = key_of(self._workload)
        live = await self._kube.get(WORKLOADS[key.kind], key.namespace, key.name)
        require_opt_in(live, self._mode)
        if self._mode == "live" and template_digest(live) != template_digest(self._workload):
            raise EnvironmentFailedError("the workload was changed during the drill")
