"""Look at single pods from the runner: their listeners, their kept-alive connections and their answers."""

import asyncio
from collections import defaultdict

from lastcall.drill.record import Sample, Span
from lastcall.drill.runners import Runners
from lastcall.drill.scene import Pod, Scene
from lastcall.drill.stage import Plan
from lastcall.drill.stops import was_busy_at_stop
from lastcall.drill.symptoms import symptoms
from lastcall.model import wire
from lastcall.model.traffic import Route

SAMPLE_PAUSE = 0.25
MOST_SAMPLED = 8
NEW_FOR_SECONDS = 60
HOLD_LEAD_SECONDS = 1
CROSSED = (
    "A pod closed an idle connection just as a request that was meant to keep it busy came in. That is not "
    "counted, but busy clients can lose a request so. `Connection: close` before the stop prevents it."
)


def direct_routes(pods: list[Pod], plan: Plan) -> list[Route]:
    origin = plan.pod_origin
    return [
        Route(name=f"pod/{pod.name}", origin=origin, addresses=[pod.address])
        for pod in pods
        if origin and pod.address
    ]


class CloseUp:
    def __init__(self, scene: Scene, runners: Runners, plan: Plan) -> None:
        self._scene = scene
        self._runners = runners
        self._plan = plan
        self._told: set[tuple[int, str]] = set()
        self._busy: dict[int, list[Span]] = defaultdict(list)
        scene.on_change = self._keep_up
        runners.on_report = self._take_report
        scene.spawn(self._sample_on_errors())

    def conclude(self) -> None:
        """Note on each held pod whether requests were open when it stopped."""
        cut = {drop.pod for drop in self._runners.traffic.drops if symptoms(drop, False) == ("cut",)}
        for pod in self._scene.pods:
            if id(pod) in self._busy:
                pod.busy_at_stop = pod.name in cut or was_busy_at_stop(pod, self._busy[id(pod)])

    def _keep_up(self, pod: Pod) -> None:
        if not pod.address:
            return
        if pod.exited is not None or pod.gone is not None:
            # Its address may soon be another pod's.
            if self._first_time(pod, "release"):
                self._runners.tell_all(wire.Release(pod=pod.name))
        elif pod.deleted is not None:
            if self._first_time(pod, "closed"):
                self._runners.tell_first(wire.Probe(pod=pod.name, address=pod.address, until="closed"))
                if self._plan.holds and not pod.foreign and (pod.ready is not None or not pod.new):
                    self._scene.spawn(self._hold(pod, pod.address))
        elif pod.new and self._first_time(pod, "open"):
            self._runners.tell_first(wire.Probe(pod=pod.name, address=pod.address, until="open"))

    async def _hold(self, pod: Pod, address: str) -> None:
        """The rate pays for these requests, so they are saved for when the signal is near."""
        await asyncio.sleep((pod.signal_delay or 0) - HOLD_LEAD_SECONDS - self._scene.record.slack)
        if _in_transition(pod, self._scene.now()):
            self._runners.tell_all(wire.Hold(pod=pod.name, address=address, route=self._plan.routes[0].name))

    def _first_time(self, pod: Pod, step: str) -> bool:
        known = (id(pod), step) in self._told
        self._told.add((id(pod), step))
        return not known

    def _take_report(self, report: wire.Listener | wire.Held, offset: float) -> None:
        # A StatefulSet's new pod has the name of its old one.
        namesakes = [pod for pod in reversed(self._scene.pods) if pod.name == report.pod]
        if isinstance(report, wire.Listener) and report.state == "open":
            namesakes[0].listener_opened = report.time + offset
            return
        pod = next(pod for pod in namesakes if pod.deleted is not None)
        if isinstance(report, wire.Held):
            if report.crossed:
                self._plan.notes.append(CROSSED)
            self._busy[id(pod)] += [(start + offset, end + offset) for start, end in report.busy]
        elif not pod.new or pod.listener_opened is not None:
            pod.listener_closed = report.time + offset

    async def _sample_on_errors(self) -> None:
        """An old pod drains just as a new one warms up, so timing cannot tell whose errors they are."""
        drops, seen = self._runners.traffic.drops, 0
        while True:
            fresh, seen = drops[seen:], len(drops)
            if not any(drop.status and "error" in symptoms(drop, True) for drop in fresh):
                await asyncio.sleep(SAMPLE_PAUSE / 5)
                continue
            asked = self._scene.now()
            suspects = [pod for pod in self._scene.pods if _in_transition(pod, asked)][-MOST_SAMPLED:]
            answers = await self._runners.ask(direct_routes(suspects, self._plan), self._plan.request)
            self._scene.record.samples += [
                Sample(route.removeprefix("pod/"), asked, answer.served)
                for route, answer in answers.items()
                if answer.served or answer.status
            ]
            await asyncio.sleep(SAMPLE_PAUSE)


def _in_transition(pod: Pod, now: float) -> bool:
    if pod.deleted is not None:
        return pod.listener_closed is None and pod.exited is None and pod.gone is None
    return pod.ready is not None and now - pod.ready < NEW_FOR_SECONDS
