"""What the admission webhook adds to the creation of a Deployment that has findings.

Needs the cluster of scripts/lab: run it under scripts/with-cluster.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from cluster import scratch_namespace
from controller import deployment, service

from lastcall.kube.resources import DEPLOYMENTS, SERVICES

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.admission import admission_replica, warnings_of
from tests.support.installation import ROOT, kubectl
from tests.support.workloads import eventually

CREATES = 100


async def milliseconds(kube, namespace):
    times = []
    for _ in range(CREATES):
        began = time.perf_counter()
        await kube.create(DEPLOYMENTS, namespace, deployment("web"), dryRun="All")
        times.append(1000 * (time.perf_counter() - began))
    return f"{median(times):.0f} ms | {quantiles(times, n=20)[-1]:.0f} ms"


async def main(folder):
    kubectl("apply", "-k", ROOT / "crds")
    async with scratch_namespace() as (kube, namespace):
        await kube.create(SERVICES, namespace, service("web"))
        print(f"| {CREATES} dry-run creates | Median | 95th percentile |\n| --- | ---: | ---: |")
        print(f"| Without the webhook | {await milliseconds(kube, namespace)} |")
        async with admission_replica(kube, namespace, folder):
            create = ("create", "deployment", "web", "--image", "unused", "--dry-run=server")
            await eventually(lambda: warnings_of(namespace, *create))
            print(f"| With it | {await milliseconds(kube, namespace)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
