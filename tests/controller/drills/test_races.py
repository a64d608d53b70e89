"""Another writer gets in between our read and our write. Ours must then lose."""

import asyncio

import pytest

from lastcall.controller.drills.status import DrillChangedError, StatusWriter
from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.client import ApiError
from lastcall.kube.lease import Lease
from lastcall.kube.resources import DRILLS, LEASES, PROFILES

TAKEN = {"metadata": {"name": "lastcall"}, "spec": {"holderIdentity": "rival", "leaseDurationSeconds": 30}}


def write_first(api, resource, obj):
    """Store `obj` just before the next write. The event that is returned is set at that moment."""
    written = asyncio.Event()

    def write():
        if not written.is_set():
            api.put(resource, obj)
            written.set()

    api.before_write = write
    return written


async def test_only_one_replica_claims_a_drill(api, kube):
    pending = api.put(DRILLS, {"metadata": {"name": "now"}, "spec": {}, "status": {"phase": "Pending"}})
    write_first(api, DRILLS, pending | {"status": {"phase": "Baseline"}})
    writer = StatusWriter(kube, OwnObjects(kube, DRILLS, None, lambda *_: None), pending)
    with pytest.raises(DrillChangedError, match="already in phase Baseline"):
        await writer.claim()
    assert api.objects[DRILLS]["now"]["status"] == {"phase": "Baseline"}


async def test_a_claim_survives_a_change_to_the_drills_labels(api, kube):
    pending = api.put(DRILLS, {"metadata": {"name": "now"}, "spec": {}, "status": {"phase": "Pending"}})
    write_first(api, DRILLS, pending | {"metadata": {"name": "now", "labels": {"team": "shop"}}})
    await StatusWriter(kube, OwnObjects(kube, DRILLS, None, lambda *_: None), pending).claim()
    stored = api.objects[DRILLS]["now"]
    assert (stored["status"]["phase"], stored["metadata"]["labels"]) == ("Checking", {"team": "shop"})


async def test_a_status_is_not_written_to_a_new_object_of_the_same_name(api, kube):
    old = api.put(PROFILES, {"metadata": {"name": "web"}})
    write_first(api, PROFILES, {"metadata": {"name": "web", "uid": "new"}})
    with pytest.raises(ApiError):
        await OwnObjects(kube, PROFILES, None, lambda *_: None).replace_status(old, {"observedGeneration": 1})
    assert "status" not in api.objects[PROFILES]["web"]


@pytest.mark.parametrize("exists", [False, True], ids=["no Lease yet", "a free Lease"])
async def test_a_lease_that_a_rival_has_just_taken_is_not_claimed(api, kube, exists):
    if exists:
        api.put(LEASES, TAKEN | {"spec": {}})
    write_first(api, LEASES, TAKEN)
    assert not await Lease(kube, "shop", "lastcall", "us")._claim()
    assert api.objects[LEASES]["lastcall"]["spec"] == TAKEN["spec"]


async def test_a_release_does_not_free_a_lease_that_a_rival_has_just_taken(api, kube):
    lease = Lease(kube, "shop", "lastcall", "us")
    await lease.acquire()
    written = write_first(api, LEASES, TAKEN)
    await lease.release()
    assert written.is_set()
    assert api.objects[LEASES]["lastcall"]["spec"] == TAKEN["spec"]
