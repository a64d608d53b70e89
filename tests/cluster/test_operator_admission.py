"""The admission webhook, called by the real API server."""

import asyncio

import pytest
import yaml

from lastcall.kube.resources import DEPLOYMENTS, PODS
from tests.support.admission import admission_replica, warnings_of
from tests.support.installation import ROOT, kubectl, replicas_stopped, run
from tests.support.workloads import eventually, workload

EXAMPLES = ROOT / "manifests/examples"


async def test_a_replica_that_does_not_lead_warns_and_applies_go_on_without_it(
    lab, crds, kube, namespace, tmp_path
):
    bad = tmp_path / "bad.yaml"
    bad.write_text(yaml.safe_dump(workload("unused", ["server"], pre_stop=["sleep", "60"], paused=True)))
    async with admission_replica(kube, namespace, tmp_path) as replica:
        found = await eventually(lambda: warnings_of(namespace, "create", "-f", bad, "--dry-run=server"))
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
