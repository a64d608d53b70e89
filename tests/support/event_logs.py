"""Logs of real drills: all that the watches and the runner reported, to be replayed with no cluster.

To record them anew: `scripts/with-cluster python -m tests.support.event_logs [NAME...]`.
"""

import asyncio
import gzip
import json
import os
import secrets
import sys
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from lastcall.drill.engine import run_drill
from lastcall.drill.recording import events, probe_events
from lastcall.drill.running.state import DrillState
from lastcall.drill.running.waiting import poll
from lastcall.kube.client import connect
from lastcall.kube.resources import NAMESPACES, SERVICES
from lastcall.model.base import WorkloadRef
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster.following.rollout import ClusterRollout
from lastcall.stages.cluster.following.workload_watch import WorkloadWatch
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.stage import ClusterStage
from tests.support.workloads import deploy, server_command, service, workload

FOLDER = Path(__file__).parents[1] / "stages/logs"
# The stage's own events are left out: a replay must arrive at them from the objects.
KEPT = (events.Started, events.Disrupted, events.Ended, events.RunnerReported, probe_events.ProbeEvent)
UNREAD = {"managedFields", "volumes", "volumeMounts", "tolerations", "resources", "env", "user", "imageID"}
UNREAD |= {"containerID", "hostIPs", "podIPs", "terminationMessagePath", "terminationMessagePolicy", "image"}
UNREAD |= {"lastTransitionTime", "lastProbeTime", "lastUpdateTime", "imagePullPolicy", "securityContext"}
_adapter = cache(TypeAdapter)


@dataclass(frozen=True)
class Scenario:
    fault: str = "none"
    settings: dict = field(default_factory=dict)
    neighbours: bool = False
    """With a second container and a native sidecar, which both ignore their signal."""
    headless: bool = False
    disruption: str = "restart"


SCENARIOS = {
    "graceful": Scenario(settings={"replicas": 2}),
    "recreate": Scenario("exit-at-once", {"strategy": {"type": "Recreate"}}),
    "killed-neighbours": Scenario(settings={"grace": 5}, neighbours=True),
    "broken-hook": Scenario(settings={"pre_stop": ["/bin/missing"]}),
    "stateful-set": Scenario(settings={"kind": "StatefulSet", "replicas": 2}, headless=True),
    "eviction": Scenario(settings={"replicas": 2}, disruption="evict"),
}


def read(name):
    return [
        json.loads(line) for line in gzip.decompress((FOLDER / f"{name}.jsonl.gz").read_bytes()).splitlines()
    ]


class Replay:
    """Plays the API server to a real watch and a real rollout, with the log's times."""

    def __init__(self, lines):
        self._head, *self._lines = lines
        self._changes = defaultdict(asyncio.Queue)
        self.state = DrillState()
        self.state.now = lambda: self._time
        self.state.until = partial(poll, timeout=None, interval=0)
        self._time = 0
        self.rollout_ended = None
        self.writes = []

    async def run(self):
        """The drill's record."""
        front = self._head["service"]
        watch = WorkloadWatch(
            self, self.state, self._head["workload"], ServicePort(front, front["spec"]["ports"][0])
        )
        rollout = ClusterRollout(self, self.state, watch, ClusterOptions(disruption=self._head["disruption"]))
        await watch.start()
        self.state.spawn(rollout.fail_on_other_deploy())
        try:
            for line in self._lines:
                self._play(line, rollout)
                # Enough turns of the event loop for the watch and then the rollout to act on it.
                for _ in range(8):
                    await asyncio.sleep(0)
                if self.state.failure.done():
                    raise self.state.failure.result()
        finally:
            await self.state.close()
        return self.state.record()

    def _play(self, line, rollout):
        self._time = line["time"]
        if "object" in line:
            self._changes[line["object"]["kind"]].put_nowait((line["change"], line["object"]))
        elif line["event"] == "Disrupted":
            self.state.spawn(self._roll_out(rollout))
        else:
            kind = getattr(events, line["event"], None) or getattr(probe_events, line["event"])
            self.state.emit(_adapter(kind).validate_python(line["fields"]))

    async def _roll_out(self, rollout):
        await rollout.disrupt(canary=False)
        await rollout.follow()
        self.rollout_ended = self._time

    async def pages(self, resource, namespace, **query):
        yield {"metadata": {"resourceVersion": "1"}, "items": self._head["listed"].get(resource.kind, [])}

    async def watch(self, resource, *_, **query):
        while True:
            yield await self._changes[resource.kind].get()

    async def patch(self, resource, namespace, name, body):
        self.writes.append(f"patch {name}")
        return self._head["patched"]

    async def call(self, method, path, body):
        if not body["deleteOptions"]["dryRun"]:
            self.writes.append(f"evict {body['metadata']['name']}")


class _Recorder:
    """Stands between a cluster stage and the API server."""

    def __init__(self, kube, head):
        self._kube, self._state, self._emit = kube, None, None
        self.head, self.lines = head | {"listed": {}}, []

    def __getattr__(self, name):
        return getattr(self._kube, name)

    def follow(self, state):
        self._state, emit = state, state.emit

        def log_and_emit(*emitted):
            emit(*emitted)
            for event in emitted:
                if isinstance(event, KEPT):
                    fields = _adapter(type(event)).dump_python(event, mode="json")
                    self.lines.append({"time": state.now(), "event": type(event).__name__, "fields": fields})

        state.emit = log_and_emit

    async def pages(self, resource, namespace, **query):
        async for page in self._kube.pages(resource, namespace, **query):
            self.head["listed"].setdefault(resource.kind, list(page["items"]))
            yield page

    async def watch(self, *args, **query):
        async for change, found in self._kube.watch(*args, **query):
            if change != "BOOKMARK":
                self.lines.append({"time": self._state.now(), "change": change, "object": found})
            yield change, found

    async def patch(self, *args):
        self.head["patched"] = await self._kube.patch(*args)
        return self.head["patched"]


class _RecordedStage(ClusterStage):
    async def set_up(self, plan, state, cleanup):
        self._kube.follow(state)
        return await super().set_up(plan, state, cleanup)


def _trimmed(value):
    if isinstance(value, dict):
        return {key: _trimmed(inner) for key, inner in value.items() if key not in UNREAD}
    if isinstance(value, list):
        return [_trimmed(inner) for inner in value]
    return round(value, 4) if isinstance(value, float) else value


async def _record(kube, namespace, image, name, scenario):
    env = {"FAULT": scenario.fault, "SHUTDOWN_DELAY_SECONDS": 0 if scenario.fault == "exit-at-once" else 3}
    body = workload(image, server_command("demo"), env=env, **{"replicas": 1} | scenario.settings)
    if scenario.neighbours:
        pod, deaf = body["spec"]["template"]["spec"], {"image": image, "command": ["sleep", "inf"]}
        pod["containers"].append(deaf | {"name": "jobs"})
        pod["initContainers"] = [deaf | {"name": "logs", "restartPolicy": "Always"}]
    await deploy(kube, namespace, body, service(**{"clusterIP": "None"} if scenario.headless else {}))
    recorder = _Recorder(
        kube, {"disruption": scenario.disruption, "service": await kube.get(SERVICES, namespace, "web")}
    )
    target = WorkloadRef(kind=body["kind"], namespace=namespace, name="web")
    stage = _RecordedStage(
        recorder, target, ClusterOptions(disruption=scenario.disruption), RunnerSettings(), name
    )
    result = await run_drill(stage, DrillOptions(baseline_seconds=1, rate=20, keep_going=True))
    (recorder.head["workload"],) = recorder.head["listed"][body["kind"]]
    lines = (json.dumps(_trimmed(line), separators=(",", ":")) for line in (recorder.head, *recorder.lines))
    (FOLDER / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    print(name, result.verdict, [cause.cause for cause in result.causes], result.reasons)


async def _record_all(names):
    async with connect(os.environ["LASTCALL_TEST_KUBECONFIG"]) as kube:
        for name in names:
            async with AsyncExitStack() as cleanup:
                namespace = f"test-{secrets.token_hex(3)}"
                await kube.create(NAMESPACES, None, {"metadata": {"name": namespace}})
                cleanup.push_async_callback(kube.delete, NAMESPACES, None, namespace)
                await _record(kube, namespace, os.environ["LASTCALL_TEST_IMAGE"], name, SCENARIOS[name])


if __name__ == "__main__":
    asyncio.run(_record_all(sys.argv[1:] or SCENARIOS))
