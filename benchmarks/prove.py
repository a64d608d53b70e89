"""How long `lastcall prove` takes for uvicorn with no preStop hook, on the stock runner.

Needs a throwaway cluster with the tests' images: run it under scripts/with-cluster.
"""

import asyncio
import json
import os
import secrets
import sys
import time
from pathlib import Path

from lastcall.kube.client import connect
from lastcall.kube.resources import NAMESPACES

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.workloads import deploy, server_command, start_cli, workload


async def main():
    async with connect() as kube:
        namespace = f"lastcall-bench-{secrets.token_hex(3)}"
        await kube.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        try:
            image = os.environ["LASTCALL_TEST_SERVERS_IMAGE"]
            await deploy(kube, namespace, workload(image, server_command("uvicorn")))
            began = time.monotonic()
            process = await start_cli("prove", "deploy/web", "-n", namespace, "--yes", "-o", "json")
            result = json.loads((await process.communicate())[0])
            seconds = time.monotonic() - began
        finally:
            await kube.delete(NAMESPACES, None, namespace)
    assert result["verdict"] == "pass", result["reasons"]
    loaded = sum(each["duration"] for each in result["rounds"])
    print(f"Proven in {seconds:.0f} s: {len(result['rounds'])} rounds, {loaded:.0f} s of them under load.")


if __name__ == "__main__":
    os.environ["KUBECONFIG"] = os.environ["LASTCALL_TEST_KUBECONFIG"]
    asyncio.run(main())
