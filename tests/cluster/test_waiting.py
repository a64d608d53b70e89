"""Waits on objects, on a real API server."""

import asyncio
from time import monotonic

import pytest

from lastcall.kube.resources import CONFIG_MAPS
from lastcall.kube.waiting import follow, wait_for
from lastcall.model.errors import EnvironmentFailedError


def has_data(found):
    return "data" in found


async def test_a_wait_ends_at_the_change_or_the_timeout_or_the_deletion(kube, namespace):
    async def later(call):
        await asyncio.sleep(0.2)
        await call

    for name in ("one", "other"):
        await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": name}})
    assert not has_data(await wait_for(kube, CONFIG_MAPS, namespace, "one", has_data, 0.1))

    began = monotonic()
    found, _ = await asyncio.gather(
        wait_for(kube, CONFIG_MAPS, namespace, "one", has_data, 60),
        later(kube.patch(CONFIG_MAPS, namespace, "one", {"data": {"a": "b"}})),
    )
    assert (found["data"], monotonic() - began < 60) == ({"a": "b"}, True)

    with pytest.raises(EnvironmentFailedError, match="someone deleted configmap/other"):
        await asyncio.gather(
            wait_for(kube, CONFIG_MAPS, namespace, "other", has_data, 60),
            later(kube.delete(CONFIG_MAPS, namespace, "other")),
        )


async def test_a_selection_is_kept_up_to_date_and_leaves_no_watch_behind(kube, namespace):
    tasks = asyncio.all_tasks()
    async with follow(kube, CONFIG_MAPS, namespace, labelSelector="mine") as mine:
        await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "other"}})
        await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "one", "labels": {"mine": "yes"}}})
        assert await mine.until(len, 60)
        assert [each["metadata"]["name"] for each in mine.objects] == ["one"]
        await kube.patch(CONFIG_MAPS, namespace, "one", {"metadata": {"labels": None}})
        assert await mine.until(lambda found: not found, 60)
    assert asyncio.all_tasks() == tasks
