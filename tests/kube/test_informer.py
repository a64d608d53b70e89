import asyncio
import json

import pytest
from aiohttp import test_utils, web

from lastcall.kube.client import connect
from lastcall.kube.informer import Informer
from lastcall.kube.resources import PODS
from lastcall.model.errors import EnvironmentFailedError


def pod(version, uid="a"):
    return {"kind": "Pod", "metadata": {"name": "web-0", "uid": uid, "resourceVersion": str(version)}}


async def follow(api, *replies):
    """Each reply is a list's items, or a watch's events. A watch is cut after them, as by a proxy."""
    script, asked, seen, gaps = list(replies), [], [], []

    async def handle(request):
        asked.append(request.query.get("resourceVersion", "list"))
        if not script:
            return web.Response(status=503)
        if "watch" not in request.query:
            return web.json_response({"metadata": {"resourceVersion": "1"}, "items": script.pop(0)})
        await (response := web.StreamResponse()).prepare(request)
        for change, obj in script.pop(0):
            await response.write(json.dumps({"type": change, "object": obj}).encode() + b"\n")
        await asyncio.sleep(0.3)
        request.transport.close()
        return response

    def note(_, obj):
        seen.append(obj and (obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]))

    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with (
        test_utils.TestServer(app) as server,
        connect(api.kubeconfig(cluster={"server": str(server.make_url(""))})) as kube,
    ):
        with pytest.raises(EnvironmentFailedError, match="the watch on pods was lost"):
            await Informer(kube, PODS, None, note, id, gaps.append).run(longest_gap=1)
    return asked[: len(replies)], seen, gaps


async def test_a_watch_that_is_cut_goes_on_where_it_was(api):
    asked, seen, gaps = await follow(api, [pod(1)], [], [("MODIFIED", pod(2))], [("DELETED", pod(3))])
    assert asked == ["list", "1", "1", "2"]
    assert seen == [("a", "1"), ("a", "2"), ("a", "3"), None]
    assert len(gaps) == 2


async def test_a_pod_that_was_replaced_under_its_name_is_first_gone(api):
    too_old = ("ERROR", {"code": 410, "message": "too old"})
    _, seen, _ = await follow(api, [pod(1)], [too_old], [pod(9, "b")])
    assert seen == [("a", "1"), None, ("b", "9")]
