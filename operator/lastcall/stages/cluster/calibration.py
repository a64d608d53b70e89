"""Measure how long a cluster goes on routing to a deleted pod.

The demo's only replica answers 500 from its stop signal on, and listens on. So each 500 is a request
that was still routed to it, and no proxy hides it by trying another pod, as it might a refusal.
"""

from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.cause import seconds, sleep_for
from lastcall.drill.recording.record import Record
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.kube.client import Kube
from lastcall.kube.resources import INGRESSES
from lastcall.kube.waiting import wait_for
from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.lag_routes import ANY_SERVICE, class_route
from lastcall.model.options import DrillOptions, RunnerSettings
from lastcall.model.plural import count
from lastcall.objects.fields.paths import dig
from lastcall.objects.routing.balancers import ALB_TARGET_TYPE, CLASS_ANNOTATION
from lastcall.stages.cluster.demo import TemporaryDemo
from lastcall.stages.demo import DemoSetup

ADDRESS_SECONDS = 300
# Routing that lasts to within this of the listener's closing may have gone on for longer.
MARGIN_SECONDS = 0.5


class CalibrationStage(Stage):
    def __init__(
        self,
        kube: Kube,
        namespace: str,
        longest_lag: int,
        ingress: KubeObject | None,
        runner: RunnerSettings,
        run_id: str,
        runners: int,
    ) -> None:
        self._demo = TemporaryDemo(kube, namespace, runner, run_id, runners)
        self.outline = self._demo.outline
        self._kube = kube
        self._longest_lag = longest_lag
        self._ingress = ingress
        self._routes = [ANY_SERVICE]
        """Those of which the measurement speaks."""

    async def check(self, options: DrillOptions) -> Plan:
        return await self._demo.check(options, [INGRESSES] if self._ingress else [])

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        demo = self._demo
        demo.remove_with(cleanup)
        await demo.deploy(demo.name, DemoSetup("close-database", delay=self._longest_lag, replicas=1), {})
        if self._ingress:
            await self._make_ingress(self._ingress)
        setup = await demo.set_up(state, cleanup)
        plan = replace(setup.plan, routes=setup.plan.routes[-1:], probes_drain=False, notes=())
        nodes = plan.runner_nodes
        plan = plan.with_note(f"The load came from {count(len(nodes), 'node')}: {', '.join(nodes)}.")
        if self._ingress:
            # A cloud load balancer serves some minutes after it has an address.
            plan = replace(plan, route_timeout=ADDRESS_SECONDS, route_is_new=True)
        return replace(setup, plan=plan)

    def conclude(self, result: DrillResult, record: Record) -> DrillResult:
        """The drill's result, judged as a measurement."""
        if not result.disrupted_at or record.abort_reasons or record.starved:
            return result
        lags = self._lags(record)
        measured = (
            f"{next(iter(result.by_route)).partition('/')[0].capitalize()} routing went on for "
            f"{', '.join(map(seconds, lags))} after the deletions. The drops were made on purpose."
        )
        changes: dict[str, object] = {
            "checks": [],
            "causes": [],
            "reach": None,
            "seconds_lost": None,
            "measured_lags": {},
        }
        if max(lags) > self._longest_lag - MARGIN_SECONDS:
            advice = f"Routing outlasted the {self._longest_lag} s that were watched: raise --longest-lag."
            return result.model_copy(
                update=changes | {"verdict": "inconclusive", "reasons": [advice, measured]}
            )
        value = sleep_for(max(lags))
        changes["measured_lags"] = dict.fromkeys(self._routes, round(max(lags), 2))
        reasons = [f"Use `routingLagSeconds: {value}`, and an equally long preStop sleep.", measured]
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

    async def _make_ingress(self, ingress: KubeObject) -> None:
        name = self._demo.name
        backend = {"service": {"name": name, "port": {"name": "http"}}}
        ingress["metadata"]["name"] = name
        ingress["spec"]["rules"][0]["http"] = {
            "paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]
        }
        made = await self._demo.make(INGRESSES, ingress)
        # A cluster fills in its default class, and manifests that rely on that do not name it.
        notes = ingress["metadata"]["annotations"]
        classes = {
            notes.get(CLASS_ANNOTATION) or each["spec"].get("ingressClassName") for each in (ingress, made)
        }
        self._routes = sorted(class_route(each or "", notes.get(ALB_TARGET_TYPE)) for each in classes)
        namespace = self.outline.target.namespace
        if not _address(await wait_for(self._kube, INGRESSES, namespace, name, _address, ADDRESS_SECONDS)):
            raise EnvironmentFailedError(f"no controller gave the Ingress an address in {ADDRESS_SECONDS} s")


def _address(ingress: KubeObject) -> object:
    return dig(ingress, "status", "loadBalancer", "ingress")
