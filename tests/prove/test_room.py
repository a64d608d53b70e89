"""How many copies run at once."""

import asyncio

import pytest

from lastcall.model.options import RUN_LABEL
from lastcall.prove.room import Room
from lastcall.stages.cluster.runners.quota import PodDemand

POD = {"spec": {"containers": [{"resources": {"requests": {"cpu": "100m"}}}]}}
COPY = [PodDemand("the copy", POD, 3), PodDemand("the load runner", POD)]


def quota(hard, used):
    return {"metadata": {"name": "team"}, "spec": {"hard": hard}, "status": {"used": used}}


async def most_at_once(room, copies=6):
    running, counts = set(), []

    async def copy(number):
        async with room.place(str(number), COPY):
            running.add(number)
            counts.append(len(running))
            await asyncio.sleep(0)
            running.remove(number)

    await asyncio.gather(*map(copy, range(copies)))
    assert len(counts) == copies
    return max(counts)


@pytest.mark.parametrize(
    ("quotas", "most"),
    [
        ([], 5),
        ([quota({"pods": "11"}, {"pods": "2"})], 2),
        ([quota({"requests.cpu": "2"}, {"requests.cpu": "700m"})], 3),
        ([quota({"services": "5"}, {"services": "1"})], 4),
        ([quota({"pods": "2"}, {"pods": "2"})], 1),
    ],
)
async def test_as_many_run_at_once_as_the_quota_has_room_for(quotas, most):
    assert await most_at_once(Room(quotas, 5)) == most


async def test_a_copy_that_gets_no_node_makes_way_unless_it_is_the_last():
    def pending(run_id):
        waits = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no cpu"}
        return {"metadata": {"labels": {RUN_LABEL: run_id}}, "spec": {}, "status": {"conditions": [waits]}}

    room = Room([], 5)
    async with room.place("a", COPY) as first, room.place("b", COPY) as second:
        room.see(pending("b"))
        room.see(pending("a"))
    assert (first.stop.is_set(), second.stop.is_set(), second.crowded_out) == (False, True, True)
    assert await most_at_once(room) == 1


async def test_a_starved_wave_halves_the_copies_once():
    room = Room([], 5)
    async with (
        room.place("a", COPY) as a,
        room.place("b", COPY) as b,
        room.place("c", COPY),
        room.place("d", COPY),
    ):
        room.thin_out(a)
        room.thin_out(b)
    assert await most_at_once(room) == 2
