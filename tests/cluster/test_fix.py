"""The audit's fixes, and its reading of files, against a real cluster."""

import asyncio
import json
import os
import shlex

import pytest
import yaml

from lastcall.kube.resources import DEPLOYMENTS, PODS, SERVICES
from tests.files.read.values import READ_BY_KUBECTL
from tests.support.installation import ROOT, kubeconfig_for, kubectl, run
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    server_command,
    service,
    steady,
    workload,
)


@pytest.fixture
def audit(lastcall):
    async def result(*args, **options):
        done = await asyncio.to_thread(lastcall, "audit", *args, "-o", "json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return result


def faults(result):
    return {each["rule"]: each for each in result["findings"] if each["severity"] != "info"}


# uvicorn closes idle connections without `Connection: close`, so about 1 in 100 clean drills truly loses
# a request to that race.
@pytest.mark.soak
async def test_uvicorn_fails_its_drill_is_fixed_and_passes(
    kube, namespace, image, servers_image, lastcall, tmp_path
):
    body, file = workload(servers_image, server_command("uvicorn")), tmp_path / "web.yaml"
    file.write_text(yaml.safe_dump_all([body, service()]))
    target = ["deploy/web", "-n", namespace, "--image", image, "--yes"]
    await deploy(kube, namespace, body)
    assert_outcome(await drill(*target), "closed-while-routed")

    assert lastcall("fix", "--write", file).returncode == 0
    kubectl("apply", "-n", namespace, "-f", file)
    await steady(kube, namespace)

    async def only_fixed_pods():
        return all("lifecycle" in pod["spec"]["containers"][0] for pod in await kube.items(PODS, namespace))

    await eventually(only_fixed_pods)
    assert_outcome(await drill(*target), None)


async def test_each_patch_command_clears_its_finding(kube, namespace, audit):
    body = workload("absent.invalid/web", ["sh", "-c", "uvicorn 'web:app'"], replicas=0)
    owned = workload("absent.invalid/web", ["web"], name="owned", replicas=0)
    owned["metadata"] |= {"labels": {"team": "a"}, "annotations": {"meta.helm.sh/release-name": "shop"}}
    for resource, obj in (
        (DEPLOYMENTS, body),
        (DEPLOYMENTS, owned),
        (SERVICES, service(publishNotReadyAddresses=True)),
        (SERVICES, service("owned", "owned")),
    ):
        await kube.create(resource, namespace, obj)
    kubeconfig = os.environ["KUBECONFIG"]
    findings = (await audit("--cluster", "-n", namespace, "--kubeconfig", kubeconfig))["findings"]
    ours = {each["rule"]: each for each in findings if each["workload"]["name"] == "web"}
    assert ours.keys() >= {"prestop-missing", "signal-not-forwarded", "unready-pods-routed"}
    (helms,) = (each for each in findings if each["workload"]["name"] == "owned" and each["snippet"])
    assert (helms["owner"], helms["command"]) == ("Helm release shop", None)

    for command in filter(None, (each["command"] for each in ours.values())):
        assert shlex.split(command)[-2:] == ["--kubeconfig", kubeconfig]
        run(*shlex.split(command))

    # The `exec` fix has no command, which would repeat the container's arguments.
    left = faults(await audit("--cluster", "-n", namespace, "-l", "team!=a"))
    assert {rule: each["command"] for rule, each in left.items()} == {"signal-not-forwarded": None}
    assert "exec" in left["signal-not-forwarded"]["snippet"]
    assert "web:app" not in json.dumps(left)


async def test_missing_rights_are_named_and_are_no_pass(kube, namespace, audit, tmp_path):
    await kube.create(DEPLOYMENTS, namespace, workload("absent.invalid/web", ["web"], replicas=0))
    await kube.create(SERVICES, namespace, service())
    rules = [{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["list"]}]
    kubeconfig = await kubeconfig_for(kube, namespace, rules, tmp_path)

    result = await audit("--cluster", "--kubeconfig", kubeconfig)

    assert (result["verdict"], len(result["workloads"]), result["findings"]) == ("inconclusive", 1, [])
    assert any("Service objects" in check and "forbidden" in check for check in result["skippedChecks"])


def test_kubectl_reads_the_values_that_our_reader_is_tested_for(tmp_path):
    file = tmp_path / "values.yaml"
    entries = "".join(f"  v{index}: {text}\n" for index, text in enumerate(READ_BY_KUBECTL))
    file.write_text(f"apiVersion: example.test/v1\nkind: Sample\nmetadata: {{name: a}}\nspec:\n{entries}")

    read = json.loads(kubectl("annotate", "--local", "-f", file, "a=b", "-o", "json"))["spec"]

    assert {text: read[f"v{index}"] for index, text in enumerate(READ_BY_KUBECTL)} == READ_BY_KUBECTL


@pytest.mark.parametrize(
    "command",
    [("helm", "template", "lastcall", ROOT / "chart"), ("kubectl", "kustomize", ROOT / "manifests")],
)
async def test_rendered_manifests_are_read(audit, command):
    result = await audit("-", stdin=run(*command))

    assert [each["name"] for each in result["workloads"]] == ["lastcall"]
    assert result["verdict"] == "pass"
