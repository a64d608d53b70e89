import pytest

from lastcall.kube.resources import LEASES
from tests.support.installation import STEPS_OF_STARTING, terminated_at


@pytest.mark.parametrize("step", STEPS_OF_STARTING)
async def test_sigterm_while_starting_exits_cleanly_and_frees_the_lease(api, step):
    assert await terminated_at(step, api.kubeconfig(), "shop") == 0
    if step != "waiting for the Lease":
        assert api.objects[LEASES]["lastcall"]["spec"]["holderIdentity"] is None
