"""Probe single pods from the runner: their listeners, their kept-alive connections and their answers."""

import asyncio

from lastcall.drill.events import PodEvent
from lastcall.drill.pod_state import PodState
from lastcall.drill.probe_events import ListenerClosed, ListenerOpened, PodHeld, PodSampled
from lastcall.drill.runners import Runners
from lastcall.drill.stage import Plan
from lastcall.drill.state import DrillState
from lastcall.drill.symptoms import symptoms
from lastcall.model import wire
from lastcall.model.traffic import Route

SAMPLE_PAUSE = 0.25
MOST_SAMPLED = 8
NEW_FOR_SECONDS = 60
HOLD_LEAD_SECONDS = 1


def direct_routes(pods: list[PodState], plan: Plan) -> list[Route]:
    origin = plan.pod_origin
    return [
        Route(name=f"pod/{pod.name}", origin=origin, addresses=[pod.address])
        for pod in pods
        if origin and pod.address
    ]


class PodProber:
    def __init__(self, state: DrillState, runners: Runners, plan: Plan) -> None:
        self._state = state
        self._runners = runners
        self._plan = plan
        self._changes = state.subscribe(PodEvent)
        self._told: set[tuple[str, str]] = set()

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
                self._runners.tell_all(wire.Release(pod=pod.name))
        elif pod.deleted is not None:
            if self._first_time(pod, "closed"):
                self._runners.tell_first(wire.Probe(pod=pod.name, address=address, until="closed"))
                if self._plan.holds and not pod.foreign and (pod.ready is not None or not pod.new):
                    self._state.spawn(self._hold(pod, address))
        elif pod.new and self._first_time(pod, "open"):
            self._runners.tell_first(wire.Probe(pod=pod.name, address=address, until="open"))

    async def _hold(self, pod: PodState, address: str) -> None:
        """These requests count against the rate, so they start just before the signal."""
        await asyncio.sleep((pod.signal_delay or 0) - HOLD_LEAD_SECONDS - self._state.seen.slack)
        if _in_transition(pod, self._state.now()):
            self._runners.tell_all(wire.Hold(pod=pod.name, address=address, route=self._plan.routes[0].name))

    def _first_time(self, pod: PodState, step: str) -> bool:
        known = (pod.uid, step) in self._told
        self._told.add((pod.uid, step))
        return not known

    async def _read_reports(self) -> None:
        while True:
            report, offset = await self._runners.reports.get()
            if isinstance(report, wire.Listener | wire.Held):
                self._state.emit(self._event_of(report, offset))

    def _event_of(self, report: wire.Listener | wire.Held, offset: float) -> PodEvent:
        # A StatefulSet's new pod has the name of its old one.
        namesakes = [pod for pod in reversed(self._state.seen.pods.values()) if pod.name == report.pod]
        if isinstance(report, wire.Listener) and report.state == "open":
            return ListenerOpened(report.time + offset, namesakes[0].uid)
        uid = next(pod.uid for pod in namesakes if pod.deleted is not None)
        if isinstance(report, wire.Listener):
            return ListenerClosed(report.time + offset, uid)
        busy = tuple((start + offset, end + offset) for start, end in report.busy)
        return PodHeld(self._state.now(), uid, busy, report.crossed)

    async def _sample_on_errors(self) -> None:
        """An old pod drains just as a new one warms up, so timing cannot tell whose errors they are."""
        state = self._state
        drops, seen = state.seen.traffic.drops, 0
        while True:
            fresh, seen = drops[seen:], len(drops)
            if not any(drop.status and "error" in symptoms(drop, True) for drop in fresh):
                await asyncio.sleep(SAMPLE_PAUSE / 5)
                continue
            asked = state.now()
            suspects = [pod for pod in state.seen.pods.values() if _in_transition(pod, asked)][-MOST_SAMPLED:]
            answers = await self._runners.ask(direct_routes(suspects, self._plan), self._plan.request)
            for pod in suspects:
                if (answer := answers.get(f"pod/{pod.name}")) and (answer.served or answer.status):
                    state.emit(PodSampled(asked, pod.uid, answer.served))
            await asyncio.sleep(SAMPLE_PAUSE)


def _in_transition(pod: PodState, now: float) -> bool:
    if pod.deleted is not None:
        return pod.listener_closed is None and pod.exited is None and pod.gone is None
    return pod.ready is not None and now - pod.ready < NEW_FOR_SECONDS
