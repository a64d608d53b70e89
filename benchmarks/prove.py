"""How long `lastcall prove` takes for uvicorn with no preStop hook, on the stock runner.

Needs a throwaway cluster with the tests' images: run it under scripts/with-cluster.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from cluster import SERVERS_IMAGE, scratch_namespace
from controller import deployment, service

from lastcall.kube.resources import DEPLOYMENTS, SERVICES

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import deploy, server_command, start_cli, workload


async def timed_proof(neighbours):
    async with scratch_namespace() as (kube, namespace):
        for number in range(neighbours):
            await kube.create(SERVICES, namespace, service(f"other-{number}"))
            await kube.create(DEPLOYMENTS, namespace, deployment(f"other-{number}"))
        await deploy(kube, namespace, workload(SERVERS_IMAGE, server_command("uvicorn")))
        began = time.monotonic()
        process = await start_cli("prove", "deploy/web", "-n", namespace, "--yes", "-o", "json")
        result = json.loads((await process.communicate())[0])
        assert result["verdict"] == "pass", result["reasons"]
        return result["rounds"], time.monotonic() - began


async def main():
    print("| Other workloads in the namespace | Rounds | Under load | In all |")
    print("| ---: | ---: | ---: | ---: |")
    for neighbours in (20, 200):
        rounds, seconds = await timed_proof(neighbours)
        loaded = sum(each["duration"] for each in rounds)
        print(f"| {neighbours} | {len(rounds)} | {loaded:.0f} s | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
