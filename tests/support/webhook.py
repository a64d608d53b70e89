"""An admission webhook on loopback, for the Deployments and pods of one namespace."""

import json
from base64 import b64encode
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from lastcall.kube.resources import DEPLOYMENTS, Resource
from tests.support.certificates import self_signed, server_context
from tests.support.workloads import eventually, workload

WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False
)


@asynccontextmanager
async def mutating_webhook(kube, namespace, mutate, folder):
    """`mutate` gives one JSON Patch operation for an object, or None."""
    reviewed = []

    async def review(request):
        body = await request.json()
        asked = body.pop("request")
        reviewed.append(asked["uid"])
        response = {"uid": asked["uid"], "allowed": True}
        if change := mutate(asked["object"]):
            response |= {"patchType": "JSONPatch", "patch": b64encode(json.dumps([change]).encode()).decode()}
        return web.json_response(body | {"response": response})

    async def in_force():
        await kube.create(DEPLOYMENTS, namespace, workload("none", ["none"]), dryRun="All")
        return reviewed

    key, certificate = self_signed(folder, "IP:127.0.0.1")
    server = RawTestServer(review)
    await server.start_server(ssl=server_context(key, certificate))
    hook = {
        "name": "test.lastcall.dev",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": str(server.make_url("/")),
            "caBundle": b64encode(certificate.read_bytes()).decode(),
        },
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [
            {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations}
            for group, resource, operations in (
                ("apps", "deployments", ["CREATE", "UPDATE"]),
                ("", "pods", ["CREATE"]),
            )
        ],
    }
    await kube.create(WEBHOOKS, None, {"metadata": {"name": namespace}, "webhooks": [hook]})
    try:
        await eventually(in_force)
        yield
    finally:
        await kube.delete(WEBHOOKS, None, namespace)
        await server.close()
