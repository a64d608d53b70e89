from types import SimpleNamespace

import pytest

from lastcall.model.errors import EnvironmentFailedError
from lastcall.stages.cluster.copy_objects import copy_deployment
from lastcall.stages.cluster.own_pods import wait_for_pods
from tests.support.workloads import workload


async def test_what_a_copys_container_said_as_it_ended_is_kept_out_of_the_message():
    copy = copy_deployment(workload("web:1", ["server"]), "copy", "1", {})
    copy["metadata"]["namespace"] = "shop"
    ended = {"name": "web", "state": {"terminated": {"message": "bad password: MARKER"}}}

    async def items(*_, **__):
        return [copy["spec"]["template"] | {"status": {"phase": "Failed", "containerStatuses": [ended]}}]

    with pytest.raises(EnvironmentFailedError) as raised:
        await wait_for_pods(SimpleNamespace(items=items), copy, 2, "the copy")
    assert (str(raised.value), raised.value.output) == (
        "the copy exited right after it started",
        "bad password: MARKER",
    )
