"""Follows what a sealed copy asks of its name server, and gives up early on a copy that is stuck for it."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

from lastcall.drill.runners import START_SECONDS
from lastcall.drill.state import DrillState
from lastcall.kube.waiting import Followed
from lastcall.load.link import RunnerLink
from lastcall.model import wire
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.seal import HOST_NAME
from lastcall.objects.fields import dig
from lastcall.stages.cluster import pods

MOST_NAMES = 20
"""A program that makes up names must not fill the memory or the result."""
PATIENCE_SECONDS = 4
"""How long a copy that was refused a name may lag behind what a live pod needed."""
UNKNOWN_START_SECONDS = 30
LOOK_SECONDS = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stuck:
    """A copy that does not get as far as a verdict."""

    how: str
    """Such as "did not get ready"."""
    init: bool = False


class NameServerLink(RunnerLink):
    """The link to the runner that serves the names. The drill gets only the messages about its load."""

    def __init__(self, link: RunnerLink, state: DrillState, own_name: str) -> None:
        self.failing_since: float | None = None
        """Since when the copy answers the first route with a server error."""
        self.unanswered = False
        """Whether the last try of that route got a server error or no answer."""
        self._link, self._own_name = link, own_name
        self._searches: Sequence[str] = ()
        self._refused: dict[str, defaultdict[str, list[float]]] = {}
        self._found: set[str] = set()
        self._for_drill: asyncio.Queue[wire.Message] = asyncio.Queue()
        self._served: asyncio.Queue[wire.NamesServed] = asyncio.Queue()
        self._dialled: asyncio.Queue[wire.ApiDialled] = asyncio.Queue()
        state.spawn(self._sort_messages())

    async def serve_names(self, connect: list[str], more_searches: Sequence[str]) -> wire.NamesServed:
        await self.send(wire.ServeNames(connect=connect))
        served = await _answer(self._served)
        self._searches = [*served.searches[3:], *more_searches]
        return served

    async def reaches_api(self) -> bool:
        await self.send(wire.DialApi())
        return (await _answer(self._dialled)).connected

    def refused(self) -> dict[str, dict[str, list[float]]]:
        """For each name that the copy did not get, the monotonic times at which each address asked."""
        # A resolver also tries each name under the node's search domains.
        tries = {f"{name}.{each}" for name in (*self._refused, *self._found) for each in self._searches}
        return {name: asked for name, asked in self._refused.items() if name not in tries | self._found}

    async def _sort_messages(self) -> None:
        while True:
            match message := await self._link.receive():
                case wire.NamesServed():
                    self._served.put_nowait(message)
                case wire.ApiDialled():
                    self._dialled.put_nowait(message)
                case wire.NameAsked():
                    self._note(message)
                case wire.Failed():
                    raise (InputError if message.bad_input else EnvironmentFailedError)(message.message)
                case _:
                    if isinstance(message, wire.Checked) and message.answers:
                        self._note_status(next(iter(message.answers.values())))
                    self._for_drill.put_nowait(message)

    def _note(self, asked: wire.NameAsked) -> None:
        name = asked.name
        if (
            not HOST_NAME.fullmatch(name)
            or name.startswith(self._own_name)
            or name.split(".")[0] == "localhost"
        ):
            return
        while name.startswith("_") and "." in name:
            name = name.partition(".")[2]
        room = MOST_NAMES * (1 + len(self._searches))
        if asked.found:
            if len(self._found) < room:
                self._found.add(name)
        elif name in self._refused or len(self._refused) < room:
            self._refused.setdefault(name, defaultdict(list))[asked.client].append(monotonic())

    def _note_status(self, answer: wire.Answer) -> None:
        failing = not answer.served and (answer.status or 0) >= 500
        self.failing_since = (self.failing_since or monotonic()) if failing else None
        self.unanswered = failing or not (answer.served or answer.status)

    async def receive(self) -> wire.Message:
        return await self._for_drill.get()

    async def write(self, data: bytes) -> None:
        await self._link.send_bytes(data)

    async def read(self) -> bytes:
        return await self._link.read()

    async def close(self) -> None:
        await self._link.close()


async def _answer[Message](queue: asyncio.Queue[Message]) -> Message:
    try:
        return await asyncio.wait_for(queue.get(), START_SECONDS)
    except TimeoutError:
        raise EnvironmentFailedError(f"the copy's name server did not answer in {START_SECONDS} s") from None


class StartWatch:
    """Ends a drill whose copy crashes, stays unready or only gives errors after it was refused a name."""

    def __init__(self, link: NameServerLink, live: KubeObject) -> None:
        self.stuck: Stuck | None = None
        self.pod_at: dict[str, str] = {}
        """The name of each of the copy's pods, by address."""
        self._link, self._patience = link, 2 * start_seconds(live) + PATIENCE_SECONDS
        self._were_ready: set[str] = set()
        self._told = False

    async def run(self, own: Followed) -> None:
        while True:
            self.look(own.objects)
            if self.stuck:
                raise EnvironmentFailedError(f"the copy {self.stuck.how}")
            await own.change(LOOK_SECONDS)

    def look(self, own: list[KubeObject]) -> None:
        for pod in own:
            if address := dig(pod, "status", "podIP"):
                self.pod_at[address] = pod["metadata"]["name"]
            if pods.is_ready(pod):
                self._were_ready.add(pod["metadata"]["name"])
        if not (refused := self._link.refused()):
            return
        now, failing = monotonic(), self._link.failing_since
        if failing and now - failing > self._patience:
            self.stuck = Stuck("answers only with errors")
        for pod in filter(lambda each: not pods.is_deleted(each), own):
            address = dig(pod, "status", "podIP")
            if asked := [times[address][0] for times in refused.values() if address in times]:
                self.stuck = self._judge(pod, now - min(asked), list(refused)) or self.stuck

    def _judge(self, pod: KubeObject, waited: float, names: list[str]) -> Stuck | None:
        inits = dig(pod, "status", "initContainerStatuses") or []
        inits = [each for each in inits if each["name"] not in pods.statuses(pod)]
        for status in (*inits, *pods.statuses(pod).values()):
            code = dig(status, "state", "terminated", "exitCode")
            if code or status.get("restartCount") or (code == 0 and status not in inits):
                kind = "init container" if status in inits else "container"
                return Stuck(f"cannot run, since its {kind} {status['name']} exits", init=status in inits)
        if pod["metadata"]["name"] in self._were_ready:
            return None
        if waited > self._patience:
            waiting = next((each["name"] for each in inits if dig(each, "state", "running")), None)
            how = f"does not get past its init container {waiting}" if waiting else "does not get ready"
            return Stuck(how, init=bool(waiting))
        if waited > PATIENCE_SECONDS and self._patience > 3 * PATIENCE_SECONDS and not self._told:
            self._told = True
            log.warning(
                "Waiting up to %d s for the copy, which asked in vain for %s.",
                self._patience,
                ", ".join(names),
            )
        return None


def start_seconds(live: KubeObject) -> float:
    """How long a live pod took from its start until it was ready, with the probe's period for bad luck."""
    ready: KubeObject = next(
        (each for each in dig(live, "status", "conditions") or [] if each["type"] == "Ready"), {}
    )
    started = pods.unix_time(dig(live, "status", "startTime"), 0)
    probes = [
        c.get(kind) or {} for c in live["spec"]["containers"] for kind in ("readinessProbe", "startupProbe")
    ]
    period = max((probe.get("periodSeconds", 10) for probe in probes if probe), default=0)
    delay = max(probe.get("initialDelaySeconds", 0) for probe in probes)
    took = pods.unix_time(ready.get("lastTransitionTime"), 0) - started if pods.is_ready(live) else -1
    # A pod that has been unready since then no longer shows its start.
    return float(
        took + period / 2 if 0 <= took <= 4 * UNKNOWN_START_SECONDS else UNKNOWN_START_SECONDS + delay
    )
