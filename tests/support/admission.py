"""An operator replica that does not lead, as a local process that the lab's API server calls at admission."""

import asyncio
import os
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager

from lastcall.kube.lease import Lease
from lastcall.kube.resources import Resource
from tests.support.certificates import self_signed
from tests.support.installation import existing, kubeconfig_for

WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    False,
)


@asynccontextmanager
async def admission_replica(kube, namespace, folder):
    """Yields the process. It is called for each new Deployment in the namespace."""
    reader = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    kubeconfig = await kubeconfig_for(kube, namespace, reader, folder)
    await Lease(kube, namespace, "lastcall", "another").acquire()
    key, certificate = self_signed(folder, "IP:127.0.0.1")
    key.rename(folder / "tls.key")
    authority = b64encode(certificate.rename(folder / "tls.crt").read_bytes()).decode()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    hook = {
        "name": "test.lastcall.dev",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/audit", "caBundle": authority},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [
            {
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "resources": ["deployments"],
                "operations": ["CREATE"],
            }
        ],
    }
    options = (
        "--port",
        0,
        "--watch-namespace",
        namespace,
        "--admission-certificates",
        folder,
        "--admission-port",
        port,
    )
    replica = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "lastcall",
        "operator",
        *map(str, options),
        env=os.environ | {"KUBECONFIG": kubeconfig},
    )
    try:
        async with existing(kube, WEBHOOKS, None, {"metadata": {"name": namespace}, "webhooks": [hook]}):
            yield replica
    finally:
        if replica.returncode is None:
            replica.terminate()
            await replica.wait()


async def warnings_of(namespace, *args):
    command = ["kubectl", "-n", namespace, *map(str, args)]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split()[3] for line in done.stderr.splitlines() if line.startswith("Warning: lastcall")]
