"""Watches against an API server that misbehaves in ways that a real one cannot be told to."""

import asyncio
from types import SimpleNamespace

from lastcall.controller.controller import SILENCE_SECONDS, Controller
from lastcall.kube.informer import Informer
from lastcall.kube.resources import SERVICES
from lastcall.model.installation import Installation


async def test_what_was_deleted_while_a_watch_fell_behind_is_forgotten(api, kube):
    for name in ("web", "api"):
        api.put(SERVICES, {"metadata": {"name": name}})
    changes = asyncio.Queue()
    informer = Informer(kube, SERVICES, None, lambda key, obj: changes.put_nowait((key.name, bool(obj))), id)
    following = asyncio.create_task(informer.run())
    await informer.synced.wait()
    del api.objects[SERVICES]["api"]
    api.announce(SERVICES, "ERROR", {"code": 410, "message": "too old"})
    seen = [await changes.get() for _ in range(4)]
    following.cancel()
    assert seen == [("web", True), ("api", True), ("web", True), ("api", False)]


async def test_a_silent_watch_is_dead_until_it_speaks(api, kube, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    for module in ("controller.controller", "kube.informer"):
        monkeypatch.setattr(f"lastcall.{module}.time", clock)
    leader = Controller(kube, Installation())
    running = asyncio.create_task(leader.run())
    await api.watches[SERVICES].get()
    assert "Service" not in leader.dead_watches()

    clock.monotonic = lambda: SILENCE_SECONDS + 1
    assert "Service" in leader.dead_watches()
    api.announce(SERVICES, "BOOKMARK", {"metadata": {"resourceVersion": "2"}})
    assert await api.watches[SERVICES].get() == "2"
    assert "Service" not in leader.dead_watches()
    running.cancel()
