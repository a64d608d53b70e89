"""What `drill` and `watch` add to a rollout on a cluster, and how long the analysis takes at worst.

The first needs a throwaway cluster with the tests' images: run it under scripts/with-cluster.
"""

import asyncio
import os
import resource
import sys
import time
from pathlib import Path
from statistics import median

from cluster import IMAGE, SERVERS_IMAGE, scratch_namespace

from lastcall.drill.recording.record import Record
from lastcall.drill.verdict import judge
from lastcall.kube.resources import DEPLOYMENTS, PODS
from lastcall.load.tally import MAX_DROPS
from lastcall.model.drill import PodTimeline
from lastcall.model.options import RUN_LABEL
from lastcall.model.traffic import Drop
from lastcall.objects.fields.paths import dig

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    reach_phase,
    result_of,
    server_command,
    start_cli,
    workload,
)

RUNS = {2: 3, 20: 1}
"""By the number of replicas."""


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


async def timed_drill(kube, namespace, options):
    up, began = asyncio.create_task(runner_up(kube, namespace)), time.monotonic()
    result = await drill("deploy/web", "-n", namespace, "--yes", *options)
    ended = time.monotonic()
    assert_outcome(result, None)
    return await up - began, rollout_seconds(result), ended - await up - rollout_seconds(result)


async def timed_watch(kube, namespace, options):
    up, began = asyncio.create_task(runner_up(kube, namespace)), time.monotonic()
    watch = await start_cli("watch", "deploy/web", "-n", namespace, "-o", "json", *options)
    await reach_phase(watch, "Waiting for a deploy")
    template = {"metadata": {"annotations": {"release": str(began)}}}
    await kube.patch(DEPLOYMENTS, namespace, "web", {"spec": {"template": template}})
    result = await result_of(watch)
    ended = time.monotonic()
    assert_outcome(result, None)
    return await up - began, rollout_seconds(result), ended - await up - rollout_seconds(result)


def rollout_seconds(result):
    return max(pod["gone"] or 0 for pod in result["pods"]) - result["disruptedAt"][0]


async def overhead():
    rows = {
        "`drill --image`": (timed_drill, ["--image", IMAGE]),
        "`drill`": (timed_drill, []),
        "`watch`": (timed_watch, []),
    }
    print("| Command | Replicas | Until the runner is up | The rollout | All else |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for replicas, runs in RUNS.items():
        async with scratch_namespace() as (kube, namespace):
            body = workload(SERVERS_IMAGE, server_command("node"), replicas=replicas, pre_stop=4)
            await deploy(kube, namespace, body)
            for name, (timed, options) in rows.items():
                times = zip(*[await timed(kube, namespace, options) for _ in range(runs)], strict=True)
                cells = " | ".join(f"{median(each):.1f} s" for each in times)
                print(f"| {name} | {replicas} | {cells} |", flush=True)


if __name__ == "__main__":
    print(f"| Analysis of {MAX_DROPS:,} drops | CPU | Peak memory |\n| --- | --- | --- |")
    for replicas in (2, 20, 200):
        seconds = analysis_seconds(replicas)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(f"| {replicas} replicas | {seconds:.2f} s | {megabytes:.0f} MB |")
    if "LASTCALL_TEST_KUBECONFIG" in os.environ:
        print()
        asyncio.run(overhead())
