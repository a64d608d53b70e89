"""The admission webhook, called by the real API server."""

import asyncio
import os
import socket
import subprocess
import sys
from base64 import b64encode

import pytest
import yaml

from lastcall.kube.lease import Lease
from lastcall.kube.resources import DEPLOYMENTS, PODS, Resource
from tests.support.certificates import self_signed
from tests.support.installation import ROOT, existing, kubeconfig_for, kubectl, replicas_stopped, run
from tests.support.workloads import eventually, workload

WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    False,
)
EXAMPLES = ROOT / "manifests/examples"


async def warnings_of(namespace, *args):
    command = ["kubectl", "-n", namespace, *map(str, args)]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split()[3] for line in done.stderr.splitlines() if line.startswith("Warning: lastcall")]


async def test_a_replica_that_does_not_lead_warns_and_applies_go_on_without_it(
    lab, crds, kube, namespace, tmp_path
):
    reader = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    kubeconfig = await kubeconfig_for(kube, namespace, reader, tmp_path)
    await Lease(kube, namespace, "lastcall", "another").acquire()
    key, certificate = self_signed(tmp_path, "IP:127.0.0.1")
    key.rename(tmp_path / "tls.key")
    authority = b64encode(certificate.rename(tmp_path / "tls.crt").read_bytes()).decode()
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
    bad = tmp_path / "bad.yaml"
    bad.write_text(yaml.safe_dump(workload("unused", ["server"], pre_stop=["sleep", "60"], paused=True)))
    options = (
        "--port",
        0,
        "--watch-namespace",
        namespace,
        "--admission-certificates",
        tmp_path,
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
    async with existing(kube, WEBHOOKS, None, {"metadata": {"name": namespace}, "webhooks": [hook]}):
        try:
            found = await eventually(lambda: warnings_of(namespace, "create", "-f", bad, "--dry-run=server"))
        finally:
            replica.terminate()
        assert (found, await replica.wait()) == (["grace-too-short"], 0)
        assert await warnings_of(namespace, "create", "-f", bad) == []
    assert await kube.get(DEPLOYMENTS, namespace, "web")


@pytest.mark.soak
@pytest.mark.timeout(900)
async def test_the_chart_turns_it_on_and_it_fails_open(operator, kube, namespace, image):
    values = f"image={image},crds.install=false,watchNamespace={namespace},admission.enabled=true"
    release = ("trial", ROOT / "chart", "--namespace", namespace, "--wait", "--set", values)
    apply = ("apply", "-f", EXAMPLES / "web.yaml")

    async def no_replica():
        return not await kube.items(PODS, namespace, labelSelector="app.kubernetes.io/instance=trial")

    async with replicas_stopped(kube):
        await asyncio.to_thread(run, "helm", "install", *release)
        try:
            await warnings_of(namespace, *apply)
            found = await eventually(
                lambda: warnings_of(namespace, "set", "env", "deploy/web", "A=1", "--dry-run=server")
            )
            assert {"rollout-outage", "prestop-missing", "readiness-missing"} <= set(found)
            assert await warnings_of(namespace, "apply", "-f", EXAMPLES / "web-repaired.yaml") == []
            kubectl("-n", namespace, "scale", "deploy/trial", "--replicas=0")
            await eventually(no_replica)
            assert await warnings_of(namespace, *apply) == []
        finally:
            await asyncio.to_thread(run, "helm", "uninstall", "trial", "--namespace", namespace)
