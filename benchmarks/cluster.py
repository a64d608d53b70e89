"""What the benchmarks that run under scripts/with-cluster share."""

import os
import secrets
from contextlib import asynccontextmanager

from lastcall.kube.client import connect
from lastcall.kube.resources import NAMESPACES

IMAGE = os.environ.get("LASTCALL_TEST_IMAGE")
SERVERS_IMAGE = os.environ.get("LASTCALL_TEST_SERVERS_IMAGE")


@asynccontextmanager
async def scratch_namespace():
    """Yields a client of the throwaway cluster, and a new namespace in it."""
    os.environ["KUBECONFIG"] = os.environ["LASTCALL_TEST_KUBECONFIG"]
    async with connect() as kube:
        namespace = f"lastcall-bench-{secrets.token_hex(3)}"
        await kube.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        try:
            yield kube, namespace
        finally:
            await kube.delete(NAMESPACES, None, namespace)
