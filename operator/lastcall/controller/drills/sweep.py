"""Remove what a drill made and could not remove itself, because its operator died."""

import logging
from collections.abc import Callable, Collection

from lastcall.kube.cache import describe, key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DEPLOYMENTS, JOBS, SERVICES
from lastcall.model.base import KubeObject
from lastcall.model.installation import Installation
from lastcall.model.options import RUN_LABEL

# The CLI's drills carry the same label, and are not ours to end.
RUN_PREFIX = "op-"

log = logging.getLogger(__name__)


def run_id_of(drill: KubeObject) -> str:
    return f"{RUN_PREFIX}{drill['metadata']['uid'][:8]}"


async def sweep(kube: Kube, installation: Installation, live_runs: Callable[[], Collection[str]]) -> None:
    places = [(JOBS, installation.watch_namespace)]
    if installation.demo_namespace:
        places += [(DEPLOYMENTS, installation.demo_namespace), (SERVICES, installation.demo_namespace)]
    for resource, namespace in places:
        for made in await kube.items(resource, namespace, labelSelector=RUN_LABEL):
            run_id, key = made["metadata"]["labels"][RUN_LABEL], key_of(made)
            if not run_id.startswith(RUN_PREFIX) or run_id in live_runs():
                continue
            try:
                await kube.delete(resource, key.namespace, key.name)
                log.info("swept %s", describe(key))
            except ApiError as error:
                # Drills were turned off there since. The Job still has its own deadline.
                if error.status != 403:
                    raise
