"""Build the record from events. Nothing else writes it, so the same events always give the same record."""

from dataclasses import replace
from math import inf

from lastcall.drill.recording import events
from lastcall.drill.recording.clock import DRIFT
from lastcall.drill.recording.pod_state import PodState
from lastcall.drill.recording.probe_events import ProbeEvent, apply_probe
from lastcall.drill.recording.record import LEAST_WATCH_DELAY, OutsideChange, Record, Span
from lastcall.jobs.account import Account, Accountant
from lastcall.jobs.ledger import Ledger
from lastcall.load.tally import Traffic
from lastcall.model.drill import PodTimeline
from lastcall.model.jobs import JobOptions
from lastcall.model.wire import Tick

LONGEST_STALL = 2


class Reducer:
    """Its public attributes are for reading only."""

    def __init__(self) -> None:
        self.pods: dict[str, PodState] = {}
        """By UID, the oldest first."""
        self.traffic = Traffic()
        self.jobs = Ledger()
        self._job_options: JobOptions | None = None
        self.routing: dict[str, tuple[str, ...]] = {}
        """The addresses of each route that lastcall itself balances."""
        self.started: events.Started | None = None
        self.disruption: events.Disrupted | None = None
        """The start of the latest round."""
        self.ended: float | None = None
        self.last_change = 0.0
        """When a round began, or a pod last changed."""
        self._record = Record(drops=self.traffic.drops)
        self._endpoints: tuple[str, ...] | None = None
        self._served_nodes: set[str] = set()
        self._outage_since: float | None = None
        self._server: str | None = None
        self._stalls: list[Span] = []

    @property
    def slack(self) -> float:
        return self._record.slack

    def apply(self, event: events.Event) -> None:
        match event:
            case events.PodCreated():
                self._add_pod(event)
            case events.PodEvent() if event.uid not in self.pods:
                pass  # It was deleted before the drill started.
            case ProbeEvent():
                apply_probe(event, self.pods[event.uid], self._record)
            case events.PodEvent():
                self._apply_to_pod(event, self.pods[event.uid])
            case events.JobEvent():
                self._apply_to_jobs(event)
            case events.RunnerReported():
                self._count_traffic(event)
            case events.EndpointsChanged():
                self._endpoints = event.ready
                self._track_outage(event.time)
            case events.RoutingChanged():
                self.routing[event.route] = event.addresses
            case events.ServerRecognised():
                self._server = event.server
                for pod in self.pods.values():
                    pod.set_server(event.server)
            case _:
                self._apply_to_drill(event)

    def record(self, now: float) -> Record:
        """All that was seen until now."""
        seen, pods = self._record, list(self.pods.values())
        duration = now if self.ended is None else self.ended
        # While we stall, changes get late timestamps. In a long stall, a pod may stop unseen.
        stall = self._longest_stall()
        timelines = {pod.uid: pod.timeline() for pod in pods}
        jobs = self.job_account(now, timelines) if self._job_options else None
        for uid, spans in jobs.spans.items() if jobs else ():
            timelines[uid].jobs = spans
        return replace(
            seen,
            pods=list(timelines.values()),
            jobs=jobs,
            reply_seconds=latency.p50 if (latency := self.traffic.latency()) else 0,
            routes=self.traffic.routes,
            duration=duration,
            outages=seen.outages + ([] if self._outage_since is None else [(self._outage_since, now)]),
            clock_error=seen.clock_error + DRIFT * duration if seen.loaded else 0,
            watch_delay=max(seen.watch_delay, stall),
            starved=self._starved(stall),
            notes=seen.notes + [note for pod in pods for note in pod.sidecar_notes()],
        )

    def job_account(self, now: float, timelines: dict[str, PodTimeline] | None = None) -> Account:
        timelines = timelines or {uid: pod.timeline() for uid, pod in self.pods.items()}
        ours = {uid: pod for uid, pod in timelines.items() if not self.pods[uid].foreign}
        since = min(self._record.disrupted_at, default=inf)
        slack = max(self.slack, self._longest_stall())
        return Accountant(self.jobs, ours, since, now, slack).account(self._job_options or JobOptions())

    def _apply_to_jobs(self, event: events.JobEvent) -> None:
        match event:
            case events.JobsExpected():
                self._job_options = event.options
            case events.JobEnqueued():
                self.jobs.enqueued[event.id] = event.time
            case events.LogRead():
                self.jobs.read(event.uid, event.container, event.lines)
            case events.LogMissed():
                self.jobs.miss(event.uid, event.container, event.time, event.why)
            case events.LogClosed():
                self.jobs.close(event.uid, event.container)

    def _apply_to_drill(self, event: events.Event) -> None:
        record = self._record
        match event:
            case events.Started():
                self._start(event)
            case events.Disrupted():
                self.disruption, self.last_change = event, event.time
                record.disrupted_at.append(event.time)
                self.jobs.disrupt()
            case events.WatchLagged():
                record.watch_delay = max(record.watch_delay, event.seconds)
            case events.WatchResumed():
                self._note_delay(event.time - event.seconds, event.time)
            case events.OutsideChange():
                record.outside_changes.append(OutsideChange(event.time, event.what))
            case events.Aborted():
                record.abort_reasons.append(event.reason)
            case events.Missed():
                record.missed = event.reason
            case events.Noted():
                record.notes.append(event.note)
            case events.Ended() if self.ended is None:
                self.ended = event.time

    def _start(self, event: events.Started) -> None:
        self.started, self.last_change, self._outage_since = event, event.time, None
        self.pods = {uid: pod for uid, pod in self.pods.items() if pod.deleted is None}
        for pod in self.pods.values():
            pod.mark_as_old()
        self.jobs.restart_clock()
        self._record = replace(
            self._record,
            outside_changes=[],
            outages=[],
            loaded=event.rate > 0,
            proxied=set(event.proxied),
            on_readiness_route=event.on_readiness_route,
            least_delay=event.least_delay,
            watch_delay=event.watch_delay,
            clock_error=event.clock_error,
            clients=event.clients,
            worker=event.worker,
            no_jobs=event.no_jobs,
        )
        self._track_outage(event.time)

    def _add_pod(self, event: events.PodCreated) -> None:
        self.pods[event.uid], self.last_change = PodState.of(event), event.time
        if self._server:
            self.pods[event.uid].set_server(self._server)

    def _apply_to_pod(self, event: events.PodEvent, pod: PodState) -> None:
        match event:
            case events.PodAddressed():
                pod.address = event.address
            case events.EndpointAdded():
                pod.endpoint_withdrawn = None
            case events.PodDeleted():
                self._delete(event, pod)
            case events.HookFailed() if not self.disruption:
                pass  # A container that a liveness probe stopped earlier has run its hook too.
            case events.ContainerEvent():
                pod.update_container(event, self.slack)
            case _:
                pod.reach_milestone(event)
        self.last_change = max(self.last_change, event.time)

    def _delete(self, event: events.PodDeleted, pod: PodState) -> None:
        pod.deleted = event.time
        if event.grace_seconds is not None:
            pod.grace_seconds = event.grace_seconds
        if not self._is_ours(event):
            pod.foreign = True
            self._record.outside_changes.append(
                OutsideChange(event.time, f"{pod.name} was stopped by something else")
            )

    def _is_ours(self, event: events.PodDeleted) -> bool:
        if not self.disruption or event.forced_by == "NotDeleted":
            return False
        if self.disruption.how == "evict":
            return event.uid == self.disruption.evicted
        # A trigger may evict pods or drain a node.
        return self.disruption.how == "trigger" or not event.forced_by

    def _count_traffic(self, event: events.RunnerReported) -> None:
        if not isinstance(event.report, Tick):
            self.traffic.finish(event.report)
            return
        self.traffic.add(event.report, event.offset, event.runner)
        self._record.unsized |= event.report.unsized
        if latency := event.report.latency:
            begun = event.report.end + event.offset - latency.max
            if begun < min(self._record.disrupted_at, default=inf):
                self._record.longest_reply = max(self._record.longest_reply, latency.max)
        # Reports travel the same way as watch events, so a late one shows that we or the connection stalled.
        self._note_delay(event.report.end + event.offset, event.time)

    def _note_delay(self, start: float, end: float) -> None:
        if end - start > LEAST_WATCH_DELAY:
            self._stalls.append((start, end))

    def _track_outage(self, time: float) -> None:
        if self._endpoints is None:
            return
        client_nodes = self.started.client_nodes if self.started else ()
        ready = min(map(self._endpoints.count, client_nodes), default=len(self._endpoints))
        if client_nodes:
            self._served_nodes.update(self._endpoints)
            self._record.nodes_left_empty |= self._served_nodes - set(self._endpoints)
        if not ready and self._outage_since is None:
            self._outage_since = time
        elif ready and self._outage_since is not None:
            self._record.outages.append((self._outage_since, time))
            self._outage_since = None

    def _longest_stall(self) -> float:
        began = min(self._record.disrupted_at, default=inf)
        during = (end - start for start, end in self._stalls if end > began and start < self.last_change)
        return max(during, default=0)

    def _starved(self, stall: float) -> str | None:
        if self.started and self.disruption and (shortfall := self.traffic.shortfall(self.started.rate)):
            return shortfall
        if stall > LONGEST_STALL:
            return f"lastcall was held up or cut off for {stall:.1f} s while pods were replaced"
        return None
