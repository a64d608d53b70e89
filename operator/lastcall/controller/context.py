"""What the controller's parts share."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from lastcall.audit.evidence import Subject
from lastcall.controller.audits.auditor import Auditor
from lastcall.controller.drills.freeze import Freeze
from lastcall.controller.drills.permission import OPT_INS, Mode
from lastcall.controller.drills.status import StatusWriter
from lastcall.controller.metrics.deploys import DeployMetrics
from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.cache import ClusterCache, key_of
from lastcall.kube.client import Kube
from lastcall.kube.resources import PODS
from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.installation import Installation
from lastcall.model.options import RunnerSettings
from lastcall.objects.inventory.index import Key


class Measurement(NamedTuple):
    """Load that began with a rollout, before there was a ResilienceDrill for its result."""

    result: asyncio.Task[DrillResult]
    interrupt: asyncio.Event


class Deploy(NamedTuple):
    """A workload as it was when its rollout began."""

    workload: Key
    subject: Subject | None
    pods: frozenset[str]
    """Their UIDs."""
    measurement: Measurement | None = None
    """None: it was not rehearsed, so its drill must first start a runner, which may come too late."""


@dataclass
class Context:
    kube: Kube
    installation: Installation
    cache: ClusterCache
    auditor: Auditor
    freeze: Freeze
    profiles: OwnObjects
    cluster_profiles: OwnObjects
    drills: OwnObjects
    records: OwnObjects
    deploy_metrics: DeployMetrics
    opted_in: dict[Mode, dict[Key, bool]] = field(default_factory=lambda: {mode: {} for mode in OPT_INS})
    """The workloads that allow each kind of drill, and whether each is fully ready."""
    deploys: dict[Key, Deploy] = field(default_factory=dict)
    """For each drill that was made to measure a deploy, until it is finished."""

    def forget_deploy(self, drill: Key) -> None:
        if (deploy := self.deploys.pop(drill, None)) and deploy.measurement:
            deploy.measurement.interrupt.set()

    def status_writer(self, drill: KubeObject) -> StatusWriter:
        """It counts only a deploy that this operator saw begin: anyone may write `disruption: deploy`."""
        deploy = self.deploys.get(key_of(drill))
        count = partial(self.deploy_metrics.add, deploy.workload) if deploy else None
        return StatusWriter(self.kube, self.drills, drill, count)

    async def runner_settings(self, headers_secret: str | None) -> RunnerSettings:
        """The administrator's. Runners inherit the operator's image and pull secrets."""
        settings = self.installation.runner.model_dump(exclude_unset=True) | {"headersSecret": headers_secret}
        if self.installation.pod:
            own = (await self.kube.get(PODS, self.kube.namespace, self.installation.pod))["spec"]
            settings = {
                "image": next(each["image"] for each in own["containers"] if each["name"] == "operator"),
                "pullSecrets": [secret["name"] for secret in own.get("imagePullSecrets", ())],
            } | settings
        return RunnerSettings.model_validate(settings)
