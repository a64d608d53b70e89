"""A lag that was measured on the cluster, as the operator, the audit and a proof use it."""

import asyncio
import json

import pytest

from lastcall.kube.resources import PROFILES, ROUTING_LAGS
from tests.support.installation import make, profile_when
from tests.support.workloads import deploy, result_of, server_command, start_cli, workload

SLOW_DAY = {"by": "drill", "measuredAt": "2026-11-27T09:00:00Z", "seconds": 6, "withMargin": 9}
SAID = "9 s (6.0 s measured on 2026-11-27, and a margin)"


@pytest.mark.soak
async def test_a_calibration_is_kept_beside_a_longer_lag_which_all_then_use(
    operator, kube, namespace, here, servers_image, lastcall
):
    await make(kube, ROUTING_LAGS, namespace, "service", measurements=[SLOW_DAY])
    options = ("--repeat", 1, "--longest-lag", 8, "-o", "json", *here)
    calibration = await result_of(await start_cli("calibrate", *options))
    kept = (await kube.get(ROUTING_LAGS, namespace, "service"))["spec"]["measurements"]
    assert [(each["by"], each["seconds"]) for each in kept] == [
        ("drill", 6),
        ("calibrate", calibration["measuredLags"]["service"]),
    ]

    await make(kube, PROFILES, namespace, "web")
    await deploy(kube, namespace, workload(servers_image, server_command("node"), replicas=1))
    await profile_when(kube, namespace, lambda now: SAID in json.dumps(now.get("findings")))
    audit = await asyncio.to_thread(lastcall, "audit", "--cluster", "-n", namespace, "-o", "json")
    assert SAID in audit.stdout

    proving = await start_cli("prove", "deploy/web", "--rate", 30, "-o", "json", *here)
    proof = json.loads((await proving.communicate())[0])
    assert proof["verdict"] == "pass", proof["reasons"]
    (container,) = proof["patch"]["spec"]["template"]["spec"]["containers"]
    assert container["lifecycle"]["preStop"]["sleep"] == {"seconds": 9}
    assert SAID in json.dumps(proof["changes"])
