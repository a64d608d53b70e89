"""How long `lastcall prove` takes, beside one `drill --copy` of the mended service.

Needs a throwaway cluster with the tests' images: run it under scripts/with-cluster.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from cluster import SERVERS_IMAGE, scratch_namespace

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import deploy, server_command, start_cli, workload

RATE = 20
FIVE = [f"web-{number}" for number in range(5)]
WORKLOADS = {"mended": {"pre_stop": 5}, "two-faults": {"probe": None}} | {name: {} for name in FIVE}


async def timed(namespace, changes, *args):
    """The rounds and the seconds of a command that must pass with this many changes for each workload."""
    began = time.monotonic()
    process = await start_cli(*args, "-n", namespace, "--yes", "--rate", RATE, "-o", "json")
    result = json.loads((await process.communicate())[0])
    parts = result.get("proofs", [result])
    for each in parts:
        assert (each["verdict"], len(each.get("changes", ()))) == ("pass", changes), each["reasons"]
    return sum(len(each.get("rounds", [each])) for each in parts), time.monotonic() - began


async def main():
    async with scratch_namespace() as (kube, namespace):
        for name, options in WORKLOADS.items():
            body = workload(SERVERS_IMAGE, server_command("node"), name=name, replicas=1, **options)
            await deploy(kube, namespace, body)
        runs = [
            ("`drill --copy` of the mended service", 0, None, ["drill", "--copy", "deploy/mended"]),
            ("`prove`, one fault", 1, 0, ["prove", f"deploy/{FIVE[0]}"]),
            ("`prove`, two faults", 2, 0, ["prove", "deploy/two-faults"]),
            ("`prove`, five workloads with one fault each", 1, 1, ["prove", "deploy", *FIVE]),
        ]
        print("| Command | Copies | Time | Ratio |\n| --- | ---: | ---: | --- |")
        times = []
        for title, changes, beside, args in runs:
            copies, seconds = await timed(namespace, changes, *args)
            times.append(seconds)
            ratio = "" if beside is None else f"{seconds / times[beside]:.1f} times row {beside + 1}"
            print(f"| {title} | {copies} | {seconds:.0f} s | {ratio} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
