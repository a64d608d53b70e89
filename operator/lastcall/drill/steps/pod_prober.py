"""Probe single pods from the runner: their listeners, their kept-alive connections and their answers."""

import asyncio

from lastcall.drill.checks.slow_path import slow_request_delay
from lastcall.drill.recording.events import PodEvent
from lastcall.drill.recording.pod_state import PodState
from lastcall.drill.recording.probe_events import DrainProbed, ListenerClosed, ListenerOpened, PodSampled
from lastcall.drill.recording.record import Clients
from lastcall.drill.recording.symptoms import symptoms
from lastcall.drill.running.runners import Runners
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan
from lastcall.model import wire
from lastcall.model.kubelet import LEAST_GRACE
from lastcall.model.traffic import LoadSpec, Route

SAMPLE_PAUSE = 0.25
MOST_SAMPLED = 8
NEW_FOR_SECONDS = 60
LEAD_SECONDS = 0.8
"""Time for the probe to open its connections and time the pod, and for a watch to be a little late."""


def direct_routes(pods: list[PodState], plan: Plan) -> list[Route]:
    origin = plan.pod_origin
    return [
        Route(name=f"pod/{pod.name}", origin=origin, addresses=[pod.address])
        for pod in pods
        if origin and pod.address
    ]


def clients_of(spec: LoadSpec, plan: Plan) -> Clients:
    kept_alive = "reused" in spec.lanes
    return Clients(
        route_rate=spec.rate / len(spec.routes),
        routes=len(spec.routes),
        kept_alive_share=kept_alive / len(set(spec.lanes)),
        replicas=plan.replicas,
        timeout=spec.request.timeout,
        slow_seconds=plan.slow_seconds,
        resend=spec.request.is_resent,
        streams=spec.connections if kept_alive and spec.request.protocol in ("sse", "websocket") else 0,
        through_caller=plan.through_caller,
        pods_reached=bool(plan.pod_origin),
        drain_probed=bool(plan.pod_origin) and plan.probes_drain and kept_alive,
    )


class PodProber:
    def __init__(self, state: DrillState, runners: Runners, plan: Plan) -> None:
        self._state = state
        self._runners = runners
        self._plan = plan
        self._changes = state.subscribe(PodEvent)
        self._steps_done: set[tuple[str, str]] = set()

    def start(self) -> None:
        for work in (self._follow_pods(), self._read_reports(), self._sample_on_errors()):
            self._state.spawn(work)

    async def _follow_pods(self) -> None:
        while True:
            event = await self._changes.get()
            if (pod := self._state.seen.pods.get(event.uid)) and pod.address:
                self._probe(pod, pod.address)

    def _probe(self, pod: PodState, address: str) -> None:
        if pod.exited is not None or pod.gone is not None:
            # Its address may soon be another pod's.
            if self._first_time(pod, "release"):
                self._runners.send_to_first(wire.Release(pod=pod.name))
        elif pod.deleted is not None:
            if self._first_time(pod, "closed"):
                self._runners.send_to_first(wire.Probe(pod=pod.name, address=address, until="closed"))
                if self._plan.probes_drain and not pod.foreign and (pod.ready is not None or not pod.new):
                    self._state.spawn(self._probe_drain(pod, address))
        elif pod.new:
            if self._first_time(pod, "open"):
                self._runners.send_to_first(wire.Probe(pod=pod.name, address=address, until="open"))
            if pod.ready is not None and self._first_time(pod, "ready"):
                self._state.spawn(self._ask_until_served(pod, address))

    async def _probe_drain(self, pod: PodState, address: str) -> None:
        """These requests come on top of the rate, so they start just before the signal."""
        await asyncio.sleep((pod.signal_delay or 0) - LEAD_SECONDS)
        if _is_stopping(pod):
            route = self._plan.routes[0].name
            spare = max(LEAST_GRACE, (pod.grace_seconds or 0) - (pod.signal_delay or 0))
            order = wire.ProbeDrain(pod=pod.name, address=address, route=route, longest_hold=spare / 4)
            if self._plan.slow_seconds:
                due = (pod.deleted or 0) + slow_request_delay(self._state.record())
                order.slow_after = max(0, due - self._state.now())
            self._runners.send_to_first(order)

    async def _ask_until_served(self, pod: PodState, address: str) -> None:
        """Ask a new pod directly: session affinity and kept-alive connections can keep the load off it."""
        while _is_new(pod, self._state.now()):
            sample = await self._ask(pod, address, "new")
            if sample.served or pod.deleted is None:
                self._state.emit(sample)
            if sample.served:
                return
            await asyncio.sleep(SAMPLE_PAUSE)

    async def _ask(self, pod: PodState, address: str, purpose: str) -> PodSampled:
        route = Route(name=f"{purpose}/{pod.uid}", origin=self._plan.pod_origin or "", addresses=[address])
        asked = self._state.now()
        answer = (await self._runners.ask([route], self._plan.request))[route.name]
        took, timed_out = self._state.now() - asked, answer.detail.startswith("timeout")
        return PodSampled(asked, pod.uid, answer.served, took, answer.status, timed_out)

    def _first_time(self, pod: PodState, step: str) -> bool:
        known = (pod.uid, step) in self._steps_done
        self._steps_done.add((pod.uid, step))
        return not known

    async def _read_reports(self) -> None:
        while True:
            report, offset = await self._runners.reports.get()
            if isinstance(report, wire.Listener | wire.DrainProbed):
                self._state.emit(self._event_of(report, offset))

    def _event_of(self, report: wire.Listener | wire.DrainProbed, offset: float) -> PodEvent:
        # A StatefulSet's new pod has the name of its old one.
        same_name = [pod for pod in reversed(self._state.seen.pods.values()) if pod.name == report.pod]
        if isinstance(report, wire.Listener) and report.state == "open":
            return ListenerOpened(report.time + offset, same_name[0].uid)
        uid = next(pod.uid for pod in same_name if pod.deleted is not None)
        if isinstance(report, wire.Listener):
            return ListenerClosed(report.time + offset, uid)
        return DrainProbed(self._state.now(), uid, report.drain.shifted(offset))

    async def _sample_on_errors(self) -> None:
        """On errors, ask the stopping and new pods directly. Timing cannot tell which of them failed."""
        state = self._state
        drops, seen = state.seen.traffic.drops, 0
        while True:
            fresh, seen = drops[seen:], len(drops)
            if not any(drop.status and "error" in symptoms(drop, True) for drop in fresh):
                await asyncio.sleep(SAMPLE_PAUSE / 5)
                continue
            suspects = [
                (pod, pod.address)
                for pod in state.seen.pods.values()
                if pod.address and (_is_stopping(pod) or _is_new(pod, state.now()))
            ]
            asks = (self._ask(pod, address, "suspect") for pod, address in suspects[-MOST_SAMPLED:])
            state.emit(*(each for each in await asyncio.gather(*asks) if each.served or each.status))
            await asyncio.sleep(SAMPLE_PAUSE)


def _is_stopping(pod: PodState) -> bool:
    return pod.stopping and pod.listener_closed is None and pod.exited is None


def _is_new(pod: PodState, now: float) -> bool:
    return pod.deleted is None and pod.ready is not None and now - pod.ready < NEW_FOR_SECONDS
