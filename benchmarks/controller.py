"""The operator on a real cluster with 500, then 5,000, Deployments and their Services.

It needs a throwaway cluster, named by LASTCALL_TEST_KUBECONFIG, on which no other lastcall operator runs.
The Deployments are paused and start no pods. Making and removing them takes far longer than the measuring.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from lastcall.kube.client import ApiError, connect
from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    DEPLOYMENTS,
    ENDPOINT_SLICES,
    EVENTS,
    NAMESPACES,
    PROFILES,
    SERVICES,
)

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import eventually

NAME = "lastcall-bench"
PER_NAMESPACE = 100
IDLE_SECONDS = 20
CHANGES = 10
COLUMNS = (
    "Deployments",
    "Bare list",
    "First full status",
    "CPU until then",
    f"Slowest of {CHANGES} changes",
    "Peak memory",
    f"Writes in {IDLE_SECONDS} idle s",
)


def namespaces(size):
    return [f"{NAME}-{number}" for number in range(size // PER_NAMESPACE)]


def deployment(name):
    """Each lacks a preStop hook and a disruption budget, so each has findings."""
    container = {
        "name": "web",
        "image": f"example.invalid/{name}:1.0",
        "env": [{"name": f"SETTING_{number}", "value": f"{name}-{number}"} for number in range(8)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"paused": True, "replicas": 3, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


def service(name):
    ports = [{"name": "http", "port": 80, "targetPort": "http"}]
    # The label keeps kube-proxy out of it.
    metadata = {"name": name, "labels": {"service.kubernetes.io/service-proxy-name": "none"}}
    return {"metadata": metadata, "spec": {"selector": {"app": name}, "ports": ports}}


async def ensure(kube, resource, namespace, body):
    try:
        await kube.create(resource, namespace, body)
    except ApiError as error:
        if error.status != 409:
            raise


async def populate(kube, size):
    at_once = asyncio.Semaphore(4)

    async def fill(namespace):
        async with at_once:
            await ensure(kube, NAMESPACES, None, {"metadata": {"name": namespace, "labels": {NAME: "yes"}}})
            for number in range(len(await kube.items(DEPLOYMENTS, namespace)), PER_NAMESPACE):
                await ensure(kube, SERVICES, namespace, service(f"web-{number}"))
                await ensure(kube, DEPLOYMENTS, namespace, deployment(f"web-{number}"))

    await asyncio.gather(*map(fill, namespaces(size)))
    # Kubernetes' own controllers take minutes to catch up, and keep the API server busy meanwhile.
    for namespace in namespaces(size):
        await eventually(partial(caught_up, kube, namespace), seconds=1800)


async def caught_up(kube, namespace):
    seen = [each for each in await kube.items(DEPLOYMENTS, namespace) if each["status"]]
    return len(seen) == len(await kube.items(ENDPOINT_SLICES, namespace)) == PER_NAMESPACE


async def fresh_profiles(kube, size):
    """Two profiles select every workload, so each is audited twice."""
    await kube.delete(CLUSTER_PROFILES, None, NAME)
    spec = {"namespaceSelector": {"matchLabels": {NAME: "yes"}}, "shutdown": {"requirePreStop": True}}
    await kube.create(CLUSTER_PROFILES, None, {"metadata": {"name": NAME}, "spec": spec})
    for namespace in namespaces(size):
        await kube.delete(PROFILES, namespace, NAME)
        await kube.create(
            PROFILES, namespace, {"metadata": {"name": NAME}, "spec": {"shutdown": {"drainSeconds": 10}}}
        )


async def summaries(kube, resource):
    """Each of our profiles' namespace and summary, as it is and whenever it changes."""
    query = {"fieldSelector": f"metadata.name={NAME}"}
    page = await kube.call("GET", resource.path(), **query)
    for profile in page["items"]:
        yield profile["metadata"].get("namespace"), profile["status"].get("summary", {})
    async for change, profile in kube.watch(resource, None, page["metadata"]["resourceVersion"], **query):
        if change != "BOOKMARK":
            yield profile["metadata"].get("namespace"), profile["status"].get("summary", {})
    raise TimeoutError("the operator wrote no such status")


async def cluster_summary(kube, holds):
    async for _, summary in summaries(kube, CLUSTER_PROFILES):
        if summary and holds(summary):
            break
    return summary


async def namespaces_reported(kube, size):
    waiting = set(namespaces(size))
    async for namespace, summary in summaries(kube, PROFILES):
        if summary.get("workloads") == PER_NAMESPACE:
            waiting.discard(namespace)
        if not waiting:
            return


async def change_seconds(kube, number):
    namespace, name = f"{NAME}-0", f"web-{number}"
    before = await cluster_summary(kube, bool)
    strategy = (await kube.get(DEPLOYMENTS, namespace, name))["spec"]["strategy"]["type"]
    other = {"type": "RollingUpdate" if strategy == "Recreate" else "Recreate", "rollingUpdate": None}
    began = time.monotonic()
    await kube.patch(DEPLOYMENTS, namespace, name, {"spec": {"strategy": other}})
    await cluster_summary(kube, lambda summary: summary != before)
    return time.monotonic() - began


async def writes(kube):
    """By the API server's own count, to all that the operator may write but its Lease."""
    scrape = await asyncio.to_thread(
        subprocess.check_output, ["kubectl", "get", "--raw", "/metrics"], text=True
    )
    lines = "".join(line for line in scrape.splitlines(True) if line.startswith("apiserver_request_total"))
    to_objects = sum(
        sample.value
        for family in text_string_to_metric_families(lines)
        for sample in family.samples
        if sample.labels["group"] in ("lastcall.dev", "openreports.io")
        and sample.labels["verb"] not in ("GET", "LIST", "WATCH")
        # That is Kubernetes, emptying a namespace that an earlier benchmark has deleted.
        and not (sample.labels["verb"].startswith("DELETE") and sample.labels["scope"] == "namespace")
    )
    return int(to_objects) + len(await kube.items(EVENTS, None, fieldSelector="source=lastcall"))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


async def listing_seconds(kube):
    """What any operator must spend at the least: one list of the Deployments and the Services."""
    began = time.monotonic()
    await asyncio.gather(kube.items(DEPLOYMENTS, None), kube.items(SERVICES, None))
    return time.monotonic() - began


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


async def measure(kube, size):
    await fresh_profiles(kube, size)
    listing = await listing_seconds(kube)
    began = time.monotonic()
    command = (sys.executable, "-m", "lastcall", "operator", "--name", NAME, "--port", "0")
    operator = await asyncio.create_subprocess_exec(*command, stderr=subprocess.DEVNULL)
    try:
        await cluster_summary(kube, lambda summary: summary["workloads"] >= size)
        if size:
            await namespaces_reported(kube, size)
        first, cpu = time.monotonic() - began, cpu_seconds(operator.pid)
        slowest = max(
            [await change_seconds(kube, number) for number in range(CHANGES if size else 0)], default=0
        )
        await asyncio.sleep(2)
        before = await writes(kube)
        await asyncio.sleep(IDLE_SECONDS)
        idle_writes = await writes(kube) - before
        memory = peak_megabytes(operator.pid)
        timings = (f"{seconds:.2f} s" for seconds in (listing, first, cpu, slowest))
        print_row(f"{size:,}", *timings, f"{memory:.0f} MB", str(idle_writes))
    finally:
        with suppress(ProcessLookupError):
            operator.terminate()
        await operator.wait()


async def main(sizes, keep):
    async with connect() as kube:
        try:
            print_row(*COLUMNS)
            print_row(*["---:"] * len(COLUMNS))
            for size in sizes:
                await populate(kube, size)
                await measure(kube, size)
        finally:
            await kube.delete(CLUSTER_PROFILES, None, NAME)
            for namespace in [] if keep else namespaces(max(sizes)):
                await kube.delete(NAMESPACES, None, namespace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[0, 500, 5000], help="rising, in hundreds")
    parser.add_argument("--keep", action="store_true", help="leave the Deployments for another run")
    arguments = parser.parse_args()
    if "LASTCALL_TEST_KUBECONFIG" not in os.environ:
        parser.error("LASTCALL_TEST_KUBECONFIG must name a throwaway cluster")
    os.environ["KUBECONFIG"] = os.environ["LASTCALL_TEST_KUBECONFIG"]
    subprocess.run(
        ["kubectl", "apply", "-k", Path(__file__).parent.parent / "crds"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    asyncio.run(main(arguments.sizes, arguments.keep))
