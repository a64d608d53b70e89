"""Follow the logs of a workload's old and new pods, and notice where lines may have been missed."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from math import inf
from time import monotonic, time

from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan
from lastcall.drill.steps.job_log import JobLog
from lastcall.jobs.ledger import Line
from lastcall.jobs.patterns import LineSplitter, Reader, reader_for
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import PODS
from lastcall.model.base import KubeObject
from lastcall.model.jobs import JobOptions
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import containers_of
from lastcall.objects.routing.mesh import MESH_BY_ROLE
from lastcall.servers import recognise_worker
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.following import pods

TO_READ_LOGS = rights.Right("get", PODS, "log")
SAMPLE = {"tailLines": "1000", "limitBytes": str(2**20)}
RETRY_SECONDS = 0.5
# The kubelet looks for logs to rotate every 10 s, and by default rotates those of over 10 MiB.
ROTATION_CHECK_SECONDS = 1
# How long the kubelet may take to report that a container has ended.
REPORT_SECONDS = 3
STAMP_BYTES = len("2006-01-02T15:04:05.000000000+07:00 ")
ROTATED = "it was rotated"
# It writes its own errors into the stream, with no stamp.
KUBELET_ERROR = "the kubelet could not read the log"
CUT = "its stream was cut"


async def plan_jobs(kube: Kube, plan: Plan, options: JobOptions, pod: KubeObject) -> Plan:
    """The plan, with `jobs` set if the pod runs any. A worker is taken to."""
    reader, namespace = reader_for(options), plan.target.namespace
    lacking = await rights.missing(kube, namespace, [TO_READ_LOGS]) if options.read_logs else []
    if options.done or options.enqueue:
        rights.refuse(lacking, namespace)
    readable = options.read_logs and not lacking
    known = options.asked_for or plan.worker or any(map(recognise_worker, containers_of(pod)))
    if known or (readable and await _logs_jobs(kube, pod, reader)):
        return replace(plan, jobs=options.model_copy(update={"read_logs": readable}))
    return plan


async def _logs_jobs(kube: Kube, pod: KubeObject, reader: Reader) -> bool:
    """Whether its latest lines are a worker's, as where a supervisor runs one beside the server."""
    for container in _applications(pod):
        splitter = LineSplitter()
        with suppress(ApiError):
            chunks = kube.log(pod["metadata"]["namespace"], pod["metadata"]["name"], container, **SAMPLE)
            signs = [reader(line) async for chunk in chunks for line in splitter.feed(chunk)]
            if any(sign and sign.names_its_worker for sign in signs):
                return True
    return False


def _applications(pod: KubeObject) -> list[str]:
    return [each.name for each in containers_of(pod) if each.role not in MESH_BY_ROLE]


class PodLogs:
    """Follows each container of the pods that it is shown, from when it has started."""

    def __init__(self, kube: Kube, state: DrillState, options: JobOptions) -> None:
        self._kube, self._state, self._reader = kube, state, reader_for(options)
        self._followers: dict[str, list[_Follower]] = {}

    def see(self, pod: KubeObject, gone: bool) -> None:
        uid = pod["metadata"]["uid"]
        if uid not in self._followers:
            self._followers[uid] = [
                _Follower(self._kube, self._state, JobLog(self._state, self._reader, uid, name), pod, name)
                for name in _applications(pod)
            ]
            for follower in self._followers[uid]:
                self._state.spawn(follower.run())
        for follower in self._followers.pop(uid) if gone else self._followers[uid]:
            follower.pod, follower.gone = pod, gone


class _Follower:
    def __init__(self, kube: Kube, state: DrillState, log: JobLog, pod: KubeObject, container: str) -> None:
        self.pod, self.gone = pod, False
        self._kube, self._state, self._log, self._container = kube, state, log, container
        self._source = (pod["metadata"]["namespace"], pod["metadata"]["name"], container)
        self._history_until = -inf if state.seen.started else time()
        self._restarts = 0
        self._first: bytes | None = None
        self._last: bytes | None = None
        """The time stamps of the first and the last line that were read."""
        self._with_last_stamp = 0
        """Some runtimes give one stamp to all the lines of a write."""
        self._half_read = False
        self._offset = inf
        """Turns the node's time into `monotonic`: the least by which a line's arrival followed its stamp."""

    async def run(self) -> None:
        await self._state.until(lambda: self._status.get("containerID") or self.gone)
        if self._status.get("containerID"):
            self._restarts = self._status["restartCount"]
            rotations = asyncio.create_task(self._notice_rotations())
            try:
                await self._follow()
            finally:
                rotations.cancel()
            await self._look_for_rotation()
        if self._half_read:
            self._log.miss(CUT)
        self._log.close()

    @property
    def _status(self) -> KubeObject:
        return pods.statuses(self.pod).get(self._container, {})

    @property
    def _ended(self) -> bool:
        stopped = pods.is_deleted(self.pod) or not pods.is_live(self.pod)
        return self.gone or (stopped and bool(dig(self._status, "state", "terminated")))

    @property
    def _restarted(self) -> bool:
        return bool(self._status.get("restartCount", self._restarts) != self._restarts)

    async def _follow(self) -> None:
        """A stream that a proxy cuts can end like one whose container has exited, so each is reopened."""
        complete = False
        while True:
            ended, last, opened = self._ended, self._last, monotonic()
            if self.gone and complete:
                return
            try:
                await self._read(ended=ended)
                if ended:
                    return
                complete = True
            except ApiError as error:
                # The kubelet has removed the container. On a busy node it reports the end much later.
                complete &= error.status in (400, 404) and self._last == last and not self._restarted
                if self._ended:
                    if not complete:
                        self._log.miss(CUT if self._last else "the pod went before it was read")
                    return
            except _LostPlaceError as lost:
                if complete and not lost.lines_follow and await self._ends_soon():
                    return
                self._log.miss("its container restarted" if self._restarted else ROTATED)
                self._restarts, self._first, self._last = self._status.get("restartCount", 0), None, None
                complete = False
                if self.gone:
                    return
            if self._last == last:
                await asyncio.sleep(opened + RETRY_SECONDS - monotonic())

    async def _ends_soon(self) -> bool:
        return await self._state.until(lambda: self._ended, REPORT_SECONDS) and not self._restarted

    async def _read(self, *, ended: bool) -> None:
        """Read on from the last line, until the stream ends."""
        query = {"follow": "true", "timestamps": "true"}
        splitter, place, known = LineSplitter(), self._last, self._with_last_stamp if self._last else 0
        if place:
            query["sinceTime"] = datetime.fromisoformat(place.decode()).replace(microsecond=0).isoformat()
        async for chunk in self._kube.log(*self._source, **query):
            arrived, lines = monotonic(), deque(line.partition(b" ")[::2] for line in splitter.feed(chunk))
            while place and known and lines:
                stamp, _ = lines.popleft()
                known -= stamp == place
                if _is_after(stamp, place):
                    raise _LostPlaceError(lines_follow=True)
            await self._add(list(lines), arrived)
        rest = [line.partition(b" ")[::2] for line in splitter.flush()]
        if any(stamp.isalpha() for stamp, _ in rest):
            raise ApiError(400, KUBELET_ERROR)
        if known:
            raise _LostPlaceError(lines_follow=False)
        # Unless the container had ended, half a line may be the work of a proxy. The next stream has it all.
        self._half_read = bool(rest) and not ended
        if not self._half_read:
            await self._add(rest, monotonic())

    async def _add(self, lines: list[tuple[bytes, bytes]], arrived: float) -> None:
        if not lines:
            return
        if (latest := _seconds(lines[-1][0])) is None:
            await self._add(lines[:-1], arrived)
            raise ApiError(400 if len(lines) == 1 else 0, KUBELET_ERROR)
        earlier = self._with_last_stamp if lines[-1][0] == self._last else 0
        self._with_last_stamp = earlier + sum(stamp == lines[-1][0] for stamp, _ in lines)
        self._first, self._last = self._first or lines[0][0], lines[-1][0]
        self._offset = min(self._offset, arrived - latest)
        signs = [(_seconds(stamp) or latest, sign) async for stamp, sign in self._log.signs(lines)]
        shift = self._offset - self._state.origin
        self._log.add(Line(at + shift, sign, at < self._history_until) for at, sign in signs)

    async def _notice_rotations(self) -> None:
        while True:
            await asyncio.sleep(ROTATION_CHECK_SECONDS)
            await self._look_for_rotation()

    async def _look_for_rotation(self) -> None:
        """The kubelet goes on with the new file, and may skip lines. Only the log's first line shows it."""
        if (first := self._first) is None or self.gone:
            return
        with suppress(ApiError):
            chunks = self._kube.log(*self._source, timestamps="true", limitBytes=str(STAMP_BYTES))
            stamp = b"".join([chunk async for chunk in chunks]).partition(b" ")[0]
            if _seconds(stamp) and stamp != first == self._first:
                self._first = stamp
                self._log.miss(ROTATED)


class _LostPlaceError(Exception):
    """The log no longer holds the last line that was read."""

    def __init__(self, *, lines_follow: bool) -> None:
        self.lines_follow = lines_follow
        """Otherwise it is empty, as that of a container which the kubelet has removed."""


def _seconds(stamp: bytes) -> float | None:
    try:
        return datetime.fromisoformat(stamp.decode()).timestamp()
    except ValueError:
        return None


def _is_after(stamp: bytes, place: bytes) -> bool:
    """By more than stdout and stderr can be out of order."""
    return (_seconds(stamp) or 0) > (_seconds(place) or 0) + 1
