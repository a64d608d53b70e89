"""What a cluster drill adds to the rollout that it watches, and how long its analysis takes at worst.

The first needs a throwaway cluster with lastcall's image, named by LASTCALL_TEST_KUBECONFIG.
"""

import asyncio
import os
import resource
import secrets
import sys
import time
from pathlib import Path
from statistics import median

from lastcall.drill.record import Record
from lastcall.drill.verdict import judge
from lastcall.kube.client import connect
from lastcall.kube.resources import NAMESPACES, PODS
from lastcall.load.tally import MAX_DROPS
from lastcall.model.drill import PodTimeline
from lastcall.model.options import RUN_LABEL
from lastcall.model.traffic import Drop
from lastcall.objects.fields import dig

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import assert_outcome, deploy, drill, server_command, workload

DRILLS = 5
IMAGE = os.environ.get("LASTCALL_TEST_IMAGE", "lastcall.local/lastcall:dev")


def analysis_seconds(replicas):
    """Each pod closes its listener at once, and the drops are as many as a drill keeps one by one."""
    pods = []
    for number in range(replicas):
        at = 5.0 + 2 * number
        pods.append(PodTimeline(name=f"new-{number}", new=True, listener_opened=at - 1, ready=at))
        pods.append(PodTimeline(name=f"old-{number}", deleted=at, listener_closed=at + 0.1, exited=at + 0.5))
    times = [5.1 + 2 * (number % replicas) + number / MAX_DROPS for number in range(MAX_DROPS)]
    drops = [
        Drop(route="service", lane="fresh", outcome="refused", connected=at, planned=at, sent=at, ended=at)
        for at in sorted(times)
    ]
    began = time.process_time()
    assert judge(Record(pods, drops, 10 + 2 * replicas, [4]), 0).verdict == "fail"
    return time.process_time() - began


async def runner_up(kube, namespace):
    version = (await kube.call("GET", PODS.path(namespace)))["metadata"]["resourceVersion"]
    async for _, pod in kube.watch(PODS, namespace, version, labelSelector=RUN_LABEL):
        if dig(pod, "status", "phase") == "Running":
            return time.monotonic()
    raise RuntimeError("the runner did not start")


async def timed_drill(kube, namespace):
    up, began = asyncio.create_task(runner_up(kube, namespace)), time.monotonic()
    result = await drill("deploy/web", "-n", namespace, "--image", IMAGE, "--yes")
    ended = time.monotonic()
    assert_outcome(result, None)
    rollout = max(pod["gone"] or 0 for pod in result["pods"]) - result["disruptedAt"][0]
    return await up - began, rollout, ended - await up - rollout


async def overhead():
    async with connect(os.environ["LASTCALL_TEST_KUBECONFIG"]) as kube:
        namespace = f"lastcall-bench-{secrets.token_hex(3)}"
        await kube.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        try:
            await deploy(kube, namespace, workload(IMAGE, server_command("demo")))
            runs = [await timed_drill(kube, namespace) for _ in range(DRILLS)]
        finally:
            await kube.delete(NAMESPACES, None, namespace)
    print(f"| A clean drill of 2 replicas, {DRILLS} runs | Median | Longest |\n| --- | --- | --- |")
    names = ("Start to runner up", "Restart to last old pod gone", "All else, to exit")
    for name, seconds in zip(names, zip(*runs, strict=True), strict=True):
        print(f"| {name} | {median(seconds):.1f} s | {max(seconds):.1f} s |")


if __name__ == "__main__":
    print(f"| Analysis of {MAX_DROPS:,} drops | CPU | Peak memory |\n| --- | --- | --- |")
    for replicas in (2, 20, 200):
        seconds = analysis_seconds(replicas)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(f"| {replicas} replicas | {seconds:.2f} s | {megabytes:.0f} MB |")
    if "LASTCALL_TEST_KUBECONFIG" in os.environ:
        print()
        os.environ["KUBECONFIG"] = os.environ["LASTCALL_TEST_KUBECONFIG"]
        asyncio.run(overhead())
