"""`lastcall report` on a result that the API server has stored."""

import json

from lastcall.controller.drills.status import trimmed
from lastcall.kube.resources import DRILLS
from lastcall.report.formats.text import render
from tests.support.installation import kubectl, make
from tests.support.results import saved


async def test_a_finished_drill_reads_the_same_from_the_cluster_and_from_kubectl(
    crds, kube, namespace, lastcall
):
    result = trimmed(saved("drill-failed"))
    status = {"phase": "Finished", "result": result.model_dump(mode="json", exclude_none=True)}
    drill = ["resiliencedrill/web", "-n", namespace]
    await make(kube, DRILLS, namespace, "web", workload={"name": "web"})
    kubectl("patch", *drill, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))

    direct = lastcall("report", "--cluster", *drill)
    piped = lastcall("report", "-", stdin=kubectl("get", *drill, "-o", "yaml"))
    assert (direct.returncode, direct.stdout) == (1, render(result)), direct.stderr
    assert (piped.returncode, piped.stdout) == (1, render(result)), piped.stderr

    missing = lastcall("report", "--cluster", "other", "-n", namespace)
    assert missing.returncode == 2
    assert "no ResilienceDrill other" in missing.stderr
