"""What it costs the operator to follow pods: rollouts are replayed to it at 200 pod events a second.

The operator is a real process. Its API server is the tests' stand-in, so this needs no cluster, and the
Deployments can have pods. Every stop is faulty, which costs the most.
"""

import argparse
import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson
from aiohttp import test_utils, web

from lastcall.kube.resources import DEPLOYMENTS, HISTORIES, PODS, PROFILES, SERVICES

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchmarks.controller import cpu_seconds, deployment, peak_megabytes, print_row, service
from tests.controller.conftest import SERVED, ApiServer
from tests.support import stopping_pods
from tests.support.workloads import eventually

RATE = 200
SECONDS = 20
REPLICAS = 2
EVENTS_PER_STOP = 8
COLUMNS = ("Deployments", "Pods", "CPU to start", "Pod events/s", "Cores", "Stops stored", "Peak memory")
# About as long as a real pod's.
MANAGED_FIELDS = [{"manager": "kubelet", "fieldsV1": {f"f:field-{n}": {".": {}} for n in range(150)}}]


class StreamingServer(ApiServer):
    """Lists come in pages, and a watch stays open."""

    async def handle(self, request):
        if "watch" not in request.query:
            return await super().handle(request)
        events = self.events[SERVED[request.path.rpartition("/")[2]]]
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(orjson.dumps(await events.get()) + b"\n")

    async def _list_or_watch(self, resource, query):
        start = int(query.get("continue", 0))
        end, stored = start + int(query.get("limit", 500)), self.objects[resource].values()
        metadata = {"resourceVersion": "1"} | ({"continue": str(end)} if end < len(stored) else {})
        page = {"metadata": metadata, "items": list(itertools.islice(stored, start, end))}
        return web.Response(body=orjson.dumps(page), content_type="application/json")

    def put(self, resource, obj):
        stored = super().put(resource, obj)
        if resource == HISTORIES:
            self.announce(resource, "MODIFIED", stored)
        return stored


def pod_of(owner, name, **options):
    pod = stopping_pods.running(owner, name, **options)
    pod["metadata"] |= {"managedFields": MANAGED_FIELDS, "resourceVersion": "1"}
    return pod


def populate(api, size):
    api.put(PROFILES, {"metadata": {"name": "all"}, "spec": {}, "status": {"observedGeneration": -1}})
    for name in (f"web-{number}" for number in range(size)):
        body = deployment(name)
        body["spec"] |= {"paused": False, "replicas": REPLICAS}
        body["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 30
        owner = api.put(DEPLOYMENTS, body)
        api.put(SERVICES, service(name))
        for replica in range(REPLICAS):
            api.objects[PODS][f"{name}-0-{replica}"] = pod_of(owner, f"{name}-0-{replica}")


def rollouts(api):
    """Every pod event of one rollout after another."""
    for release in itertools.count():
        for name, owner in api.objects[DEPLOYMENTS].items():
            for replica in range(REPLICAS):
                new = f"{name}-{release + 1}-{replica}"
                yield "ADDED", pod_of(owner, new, ready=False)
                yield from (("MODIFIED", pod_of(owner, new, ready=ready)) for ready in (False, False, True))
                old = stopping_pods.deleted(pod_of(owner, f"{name}-{release}-{replica}"), 0)
                ended = stopping_pods.ended(old, {"web": 0})
                yield from (("MODIFIED", old), ("MODIFIED", ended), ("MODIFIED", ended), ("DELETED", ended))


async def replay(api):
    began = time.monotonic()
    for number, (change, pod) in enumerate(itertools.islice(rollouts(api), RATE * SECONDS)):
        await asyncio.sleep(began + number / RATE - time.monotonic())
        api.announce(PODS, change, pod)
    return time.monotonic() - began


def stops_stored(api):
    histories = (each.get("status", {}) for each in api.objects[HISTORIES].values())
    return sum(rollout["stopped"] for each in histories for rollout in each.get("rollouts", ()))


async def measure(api, size, kubeconfig):
    async def audited():
        return api.objects[PROFILES]["all"]["status"].get("summary", {}).get("workloads") == size

    async def stored():
        return stops_stored(api) == RATE * SECONDS // EVENTS_PER_STOP

    command = (sys.executable, "-m", "lastcall", "operator", "--port", "0")
    env = os.environ | {"KUBECONFIG": kubeconfig}
    operator = await asyncio.create_subprocess_exec(*command, env=env, stderr=subprocess.DEVNULL)
    try:
        await eventually(audited, 1800)
        to_start = cpu_seconds(operator.pid)
        took = await replay(api)
        await eventually(stored, 300)
        cores = (cpu_seconds(operator.pid) - to_start) / SECONDS
        sizes = (f"{size:,}", f"{size * REPLICAS:,}", f"{to_start:.1f} s", f"{RATE * SECONDS / took:.0f}")
        print_row(*sizes, f"{cores:.2f}", str(stops_stored(api)), f"{peak_megabytes(operator.pid):.0f} MB")
    finally:
        operator.terminate()
        await operator.wait()


async def main(sizes):
    print_row(*COLUMNS)
    print_row(*["---:"] * len(COLUMNS))
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            api, app = StreamingServer(Path(folder)), web.Application()
            populate(api, size)
            app.router.add_route("*", "/{path:.*}", api.handle)
            async with test_utils.TestServer(app) as server:
                api.url = str(server.make_url("")).rstrip("/")
                await measure(api, size, api.kubeconfig())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 20_000], help="numbers of Deployments")
    asyncio.run(main(parser.parse_args().sizes))
