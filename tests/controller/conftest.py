"""An API server on loopback, for what a real one cannot be told to do."""

import asyncio
import json
from collections import defaultdict

import jsonpatch
import pytest
from aiohttp import test_utils, web

from lastcall.kube.cache import AUDITED
from lastcall.kube.client import connect
from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    DRILL_RECORDS,
    DRILLS,
    EVENTS,
    HISTORIES,
    JOBS,
    LEASES,
    PROFILES,
)

SERVED = {
    resource.plural: resource
    for resource in (
        *AUDITED,
        PROFILES,
        CLUSTER_PROFILES,
        DRILLS,
        DRILL_RECORDS,
        HISTORIES,
        EVENTS,
        JOBS,
        LEASES,
    )
}


class ApiServer:
    """It holds objects of one namespace. A watch stays silent until its kind's `events` get something."""

    def __init__(self, folder):
        self.objects = defaultdict(dict)
        self.events, self.watches = defaultdict(asyncio.Queue), defaultdict(asyncio.Queue)
        self.refused = set()
        """Methods with the kinds for which they are forbidden."""
        self.url = None
        self.before_write = lambda: None
        """Called as a write arrives, so that a test can get a change in first."""
        self._folder, self._version = folder, 1

    def kubeconfig(self):
        config = {
            "clusters": [{"name": "test", "cluster": {"server": self.url}}],
            "users": [{"name": "test", "user": {}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self._folder / "kubeconfig").write_text(json.dumps(config))
        return str(self._folder / "kubeconfig")

    def put(self, resource, obj):
        self._version += 1
        name = obj["metadata"].get("name", str(self._version))
        given = {"namespace": "shop", "generation": 1, "resourceVersion": str(self._version)}
        stored = resource.type_fields | obj | {"metadata": {"uid": name} | obj["metadata"] | given}
        self.objects[resource][name] = stored
        return stored

    def announce(self, resource, change, obj):
        self.events[resource].put_nowait({"type": change, "object": obj})

    async def handle(self, request):
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        if not parts:
            return web.json_response(self._discover(request.path))
        if parts[0] == "namespaces" and len(parts) > 2:
            parts = parts[2:]
        plural, name, *_ = *parts, None
        resource = SERVED.get(plural)
        if (request.method, resource) in self.refused:
            return web.json_response({"message": f"{plural} is forbidden"}, status=403)
        if resource and request.method != "GET":
            return self._write(request.method, resource, name, await request.json())
        if resource and not name:
            return await self._list_or_watch(resource, request.query)
        if name not in self.objects[resource]:
            return web.json_response({"message": "not found"}, status=404)
        return web.json_response(self.objects[resource][name])

    def _discover(self, path):
        resources = [
            {"name": plural, "kind": each.kind, "namespaced": each.namespaced}
            | {"singularName": each.kind.lower(), "verbs": ["list", "watch", "patch"]}
            for plural, each in SERVED.items()
            if each.path() == f"{path}/{plural}"
        ]
        version = {"version": "v1alpha1"}
        groups = [{"name": PROFILES.group, "versions": [version], "preferredVersion": version}]
        return {"gitVersion": "v1.34.0", "versions": ["v1"], "groups": groups, "resources": resources}

    def _write(self, method, resource, name, body):
        self.before_write()
        is_json_patch = isinstance(body, list)
        sent = {} if is_json_patch else body.get("metadata", {})
        stored = self.objects[resource].get(name or sent.get("name"), {})
        if stored and method == "POST":
            return web.json_response({"message": "already exists"}, status=409)
        if not stored and (is_json_patch or method == "PUT"):
            return web.json_response({"message": "not found"}, status=404)
        if stored and sent.get("resourceVersion") not in (None, stored["metadata"]["resourceVersion"]):
            return web.json_response({"message": "the object has been modified"}, status=409)
        if is_json_patch:
            try:
                body = jsonpatch.apply_patch(stored, body)
            except jsonpatch.JsonPatchTestFailed as error:
                return web.json_response({"message": str(error)}, status=422)
        return web.json_response(self.put(resource, stored | body))

    async def _list_or_watch(self, resource, query):
        if "watch" in query:
            self.watches[resource].put_nowait(query.get("resourceVersion"))
            return web.Response(text=json.dumps(await self.events[resource].get()) + "\n")
        items = list(self.objects[resource].values())
        return web.json_response({"metadata": {"resourceVersion": str(self._version)}, "items": items})


@pytest.fixture
async def api(tmp_path):
    api, app = ApiServer(tmp_path), web.Application()
    app.router.add_route("*", "/{path:.*}", api.handle)
    async with test_utils.TestServer(app) as server:
        api.url = str(server.make_url("")).rstrip("/")
        yield api


@pytest.fixture
async def kube(api):
    async with connect(api.kubeconfig()) as client:
        yield client
