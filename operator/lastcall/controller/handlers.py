"""kopf: it watches our own objects, and takes the signal to stop.

Only event handlers are used. kopf's other kinds write annotations or finalizers to what they watch.
"""

from collections.abc import Callable
from typing import Any, cast

import kopf

from lastcall.controller.controller import Controller
from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.client import WATCH_SECONDS
from lastcall.kube.credentials import Credentials

CLOSING_SECONDS = 15


async def run_kopf(
    controller: Controller, credentials: Credentials, namespace: str | None, on_stop: Callable[[], object]
) -> None:
    """Until SIGTERM or SIGINT."""
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        # kopf closes its session when it logs in again, so it gets one of its own.
        return kopf.AiohttpSession(server=credentials.server, aiohttp_session=credentials.open_session())

    for objects in controller.own:
        _deliver_to(objects, registry)

    @kopf.on.cleanup(registry=registry)
    async def end_drills(**_: Any) -> None:
        await controller.dispatcher.close(CLOSING_SECONDS)
        await controller.standby.close()
        on_stop()

    await kopf.operator(
        registry=registry,
        settings=_settings(),
        standalone=True,
        # Unused when standalone, but kopf's own choice needs the user to be in /etc/passwd.
        identity=cast(Any, "lastcall"),
        clusterwide=namespace is None,
        namespaces=[namespace] if namespace else [],
    )


def _deliver_to(objects: OwnObjects, registry: kopf.OperatorRegistry) -> None:
    resource = objects.resource

    @kopf.on.event(resource.api_version, resource.plural, registry=registry)
    async def deliver(event: kopf.RawEvent, **_: Any) -> None:
        await objects.deliver(event["type"], dict(event["object"]))


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    # Never set, but kopf would remove the default one from an object that another kopf operator holds.
    settings.persistence.finalizer = "lastcall.dev/unused"
    settings.watching.chunk_size = 100
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + 15
    # Its own default waits up to 21 s between tries, long after an API server is back.
    settings.networking.error_backoffs = (1,) * 5 + (2,) * 60
    return settings
