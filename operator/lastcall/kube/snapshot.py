"""Read a cluster once, for `lastcall audit --cluster`."""

import asyncio
from collections.abc import Iterable

from lastcall.kube.cache import AUDITED, OPTIONAL_KINDS, ClusterCache
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.listing import FILTERS, pages_if_served, server_version
from lastcall.kube.resources import CLUSTER_PROFILES, DRILL_RECORDS, HISTORIES, PROFILES, Resource

READ = (*AUDITED, PROFILES, CLUSTER_PROFILES, DRILL_RECORDS, HISTORIES)


async def read_cluster(
    kube: Kube, namespace: str | None, resources: Iterable[Resource] = READ
) -> ClusterCache:
    """One namespace, or with None all. A kind that cannot be read becomes a skipped check."""
    cache = ClusterCache()
    cache.inventory.kube_version = await server_version(kube)
    await asyncio.gather(*(_read(kube, cache, resource, namespace) for resource in resources))
    return cache


async def _read(kube: Kube, cache: ClusterCache, resource: Resource, namespace: str | None) -> None:
    # A mesh's or gateway's objects can govern a Service from another namespace.
    reaches_across = namespace and resource.kind in OPTIONAL_KINDS - {"Rollout", "ScaledObject", "RoutingLag"}
    for scope in (None, namespace) if reaches_across else (namespace,):
        try:
            async for page in pages_if_served(kube, resource, scope, **FILTERS.get(resource, {})):
                for item in page["items"]:
                    cache.put(item)
        except ApiError as error:
            if error.status in (0, 401):
                raise
            cache.set_unread(resource.kind, str(error))
        else:
            cache.set_unread(resource.kind, None)
            return
