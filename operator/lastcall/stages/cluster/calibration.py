"""Measure how long a cluster goes on routing to a deleted pod.

The demo's only replica answers 500 from its stop signal on, and listens on. So each 500 is a request
that was still routed to it, and no proxy hides it by trying another pod, as it might a refusal.
"""

import asyncio
from contextlib import AsyncExitStack
from time import monotonic

from lastcall.drill.cause import seconds, sleep_for
from lastcall.drill.record import Record
from lastcall.drill.scene import Scene
from lastcall.kube.client import Kube
from lastcall.kube.resources import INGRESSES
from lastcall.load.link import RunnerLink
from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import RunnerSettings
from lastcall.objects.fields import dig
from lastcall.stages.cluster.demo import DeployedDemo
from lastcall.stages.demo import DemoSetup

ADDRESS_SECONDS = 300
# Routing that lasts to within this of the listener's closing may have gone on for longer.
MARGIN_SECONDS = 0.5


class CalibrationStage(DeployedDemo):
    def __init__(
        self,
        kube: Kube,
        namespace: str,
        longest_lag: int,
        ingress: KubeObject | None,
        runner: RunnerSettings,
        run_id: str,
    ) -> None:
        super().__init__(
            kube, namespace, DemoSetup("close-database", delay=longest_lag, replicas=1), runner, run_id
        )
        self._ingress = ingress
        if ingress:
            self._kinds.append(INGRESSES)

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        links = await super().set_up(scene, cleanup)
        self.plan.routes, self.plan.holds = self.plan.routes[-1:], False
        self.plan.notes.clear()
        if self._ingress:
            # A cloud load balancer serves some minutes after it has an address.
            self.plan.patience, self.plan.just_made = ADDRESS_SECONDS, True
        return links

    def conclude(self, result: DrillResult, record: Record) -> DrillResult:
        """The drill's result, judged as a measurement."""
        if not result.disrupted_at or record.spoilers or record.starved:
            return result
        lags = self._lags(record)
        measured = (
            f"{self.plan.routes[0].name.partition('/')[0].capitalize()} routing went on for "
            f"{', '.join(map(seconds, lags))} after the deletions. The drops were made on purpose."
        )
        changes: dict[str, object] = {"causes": [], "reach": None}
        if max(lags) > self._setup.delay - MARGIN_SECONDS:
            advice = f"Routing outlasted the {self._setup.delay} s that were watched: raise --longest-lag."
            return result.model_copy(
                update=changes | {"verdict": "inconclusive", "reasons": [advice, measured]}
            )
        value = sleep_for(max(lags))
        reasons = [f"Use `routingLagSeconds: {value}`, and a preStop sleep of as long.", measured]
        return result.model_copy(
            update=changes | {"verdict": "pass", "reasons": reasons, "routing_lag_seconds": value}
        )

    def _lags(self, record: Record) -> list[float]:
        deletions = sorted(pod.deleted for pod in record.pods if pod.deleted is not None)
        round_ends = [*record.disrupted_at[1:], record.duration]
        times = [drop.sent for drop in record.drops]
        return [
            max((time - deleted for time in times if deleted <= time < following), default=0)
            for deleted, following in zip(deletions, round_ends, strict=False)
        ]

    async def _put_in_front(self, service: KubeObject) -> None:
        if not self._ingress:
            return
        name = service["metadata"]["name"]
        backend = {"service": {"name": name, "port": {"name": "http"}}}
        self._ingress["metadata"]["name"] = name
        self._ingress["spec"]["rules"][0]["http"] = {
            "paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]
        }
        made, deadline = await self._make(INGRESSES, self._ingress), monotonic() + ADDRESS_SECONDS
        while not dig(made, "status", "loadBalancer", "ingress"):
            if monotonic() > deadline:
                raise EnvironmentFailedError(
                    f"no controller gave the Ingress an address in {ADDRESS_SECONDS} s"
                )
            await asyncio.sleep(1)
            made = await self._kube.get(INGRESSES, self._namespace, name)
