"""List a kind that the cluster may lack, or that we may not be allowed to read."""

from collections.abc import AsyncIterator

from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import CONFIG_MAPS, NAMESPACES, PODS, Resource
from lastcall.model.base import KubeObject

# A pod that has ended says nothing of how its workload stops.
FILTERS = {PODS: {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}}
# Each can be a megabyte, and a page is in memory several times over while it is read.
PAGE_SIZES = {CONFIG_MAPS: {"limit": "25"}}


async def pages_if_served(
    kube: Kube, resource: Resource, namespace: str | None, **query: str
) -> AsyncIterator[KubeObject]:
    """No page at all if the cluster lacks the kind. A page has no version if it cannot be watched from."""
    try:
        if resource == NAMESPACES and namespace:
            # Rights within a namespace reach only as far as getting it.
            yield {"metadata": {}, "items": [await kube.get(NAMESPACES, None, namespace)]}
            return
        async for page in kube.pages(resource, namespace, **PAGE_SIZES.get(resource, {}), **query):
            yield page
    except ApiError as error:
        # Rights are checked first, so a kind that is not there can be forbidden too.
        absent = error.status == 404 or (error.status == 403 and not await _is_served(kube, resource))
        if not absent:
            raise


async def _is_served(kube: Kube, resource: Resource) -> bool:
    try:
        group = await kube.call("GET", resource.path().rpartition("/")[0])
    except ApiError as error:
        return error.status != 404
    return any(served["name"] == resource.plural for served in group["resources"])


async def server_version(kube: Kube) -> tuple[int, int]:
    major, minor, *_ = (await kube.call("GET", "/version"))["gitVersion"].removeprefix("v").split(".")
    return int(major), int(minor)
