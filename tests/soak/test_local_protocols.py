"""For each protocol, the local stage passes a server that stops in order and fails one that is cut."""

import os

import pytest

from tests.support.protocol_servers import CAUSES, SERVERS, local_command, server_for
from tests.support.workloads import assert_outcome, drill

pytestmark = pytest.mark.soak


@pytest.mark.parametrize("stop", CAUSES)
@pytest.mark.parametrize("protocol", SERVERS)
async def test_verdict_and_cause(protocol, stop):
    options = ["--local", "--pre-stop", 3, "--protocol", protocol]
    command = local_command(server_for(protocol, stop))
    result = await drill(*options, "--", *command, env=os.environ | {"STOP": stop})
    assert_outcome(result, CAUSES[stop])
