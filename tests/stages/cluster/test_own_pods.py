from types import SimpleNamespace

import pytest

from lastcall.model.errors import EnvironmentFailedError
from lastcall.stages.cluster.copy.objects import copy_deployment
from lastcall.stages.cluster.runners.own_pods import wait_for_pods
from tests.support.workloads import workload


async def failure_of_a_copy_with(phase, state):
    copy = copy_deployment(workload("web:1", ["server"]), "copy", "1", {}, {})
    copy["metadata"]["namespace"] = "shop"
    status = {"phase": phase, "containerStatuses": [{"name": "web", "image": "web:1", "state": state}]}
    pod = copy["spec"]["template"] | {"kind": "Pod", "metadata": {"name": "copy-1"}, "status": status}

    async def pages(*_, **__):
        yield {"metadata": {}, "items": [pod]}

    with pytest.raises(EnvironmentFailedError) as raised:
        await wait_for_pods(SimpleNamespace(pages=pages), copy, 2, "the copy")
    return str(raised.value), raised.value.output


async def test_what_a_copys_container_said_as_it_ended_is_kept_out_of_the_message():
    assert await failure_of_a_copy_with("Failed", {"terminated": {"message": "bad password: MARKER"}}) == (
        "the copy exited right after it started",
        "bad password: MARKER",
    )


@pytest.mark.parametrize("reason", ["ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"])
async def test_an_image_that_cri_o_refuses_ends_the_wait(reason):
    message, _ = await failure_of_a_copy_with("Pending", {"waiting": {"reason": reason}})
    assert message == f"the copy cannot get the image web:1 ({reason})"
