"""One replica's life: serve health and metrics, wait for the Lease, lead, and hand over."""

import asyncio
import logging
import secrets
import signal
import socket
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import kopf
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from lastcall.controller.audits.admission import Webhook
from lastcall.controller.controller import Controller
from lastcall.controller.handlers import run_kopf
from lastcall.controller.metrics import LEADER
from lastcall.kube.client import Kube, connect
from lastcall.kube.lease import Lease
from lastcall.model.errors import EnvironmentFailedError, InputError, LastcallError
from lastcall.model.installation import Installation

log = logging.getLogger(__name__)


def run(installation: Installation, host: str | None, port: int) -> None:
    kopf.configure(log_format=kopf.LogFormat.JSON)
    # These log a line for every event that a handler takes, and for every call of the webhook.
    for name in ("kopf.objects", "aiohttp.access"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.captureWarnings(True)
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(Replica(installation).live(host, port))
    except InputError:
        raise
    except Exception as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        log.error("stopping: %s", cause, exc_info=not isinstance(cause, LastcallError))
        sys.exit(EnvironmentFailedError.exit_code)


class Replica:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._controller: Controller | None = None
        self._webhook: Webhook | None = None

    async def live(self, host: str | None, port: int) -> None:
        if task := asyncio.current_task():
            # Until kopf takes the signal over.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with AsyncExitStack() as stack:
            await self._serve(stack, host, port)
            kube = await stack.enter_async_context(connect())
            # A pod's container that is restarted may take its own Lease back at once.
            identity = self._installation.pod or f"{socket.gethostname()}-{secrets.token_hex(4)}"
            lease = Lease(kube, kube.namespace, self._installation.name, identity)
            LEADER.set_function(lambda: lease.held)
            stack.push_async_callback(lease.release)
            # Only the webhook needs a cache in a replica that does not lead.
            if not self._installation.admission_certificates:
                await _elect(lease, identity)
            await self._work(kube, lease, identity, host)

    async def _work(self, kube: Kube, lease: Lease, identity: str, host: str | None) -> None:
        """A leader that loses the Lease ends, and comes back as a new process with nothing stale in it."""
        installation = self._installation
        controller = Controller(kube, installation)
        REGISTRY.register(controller.deploy_metrics)
        if installation.workload_metrics:
            REGISTRY.register(controller.workload_metrics)
        elected = asyncio.Event()

        async def hold_lease() -> None:
            if not lease.held:
                # The leader goes on with its work while this replica reads the cluster.
                await controller.synced.wait()
                await _elect(lease, identity)
            elected.set()
            await lease.keep()

        async def serve_webhook(certificates: Path) -> None:
            await controller.synced.wait()
            self._webhook = Webhook(controller.cache)
            await self._webhook.serve(host, installation.admission_port, certificates)

        async with asyncio.TaskGroup() as tasks:
            beside = [tasks.create_task(hold_lease())]
            if installation.admission_certificates:
                beside.append(tasks.create_task(serve_webhook(installation.admission_certificates)))
            await controller.await_crds()
            working = tasks.create_task(controller.run(elected))
            self._controller = controller
            await run_kopf(controller, kube.credentials, installation.watch_namespace, on_stop=working.cancel)
            # A signal that comes while kopf is starting skips its cleanup handlers.
            for task in (working, *beside):
                task.cancel()

    async def _serve(self, stack: AsyncExitStack, host: str | None, port: int) -> None:
        app = web.Application()
        app.add_routes(
            [
                web.get("/healthz", self._health),
                web.get("/readyz", self._ready),
                web.get("/metrics", _metrics),
            ]
        )
        server = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await server.setup()
        stack.push_async_callback(server.cleanup)
        try:
            await web.TCPSite(server, host, port).start()
        except OSError as error:
            raise EnvironmentFailedError(f"cannot serve on port {port}: {error.strerror}") from error

    async def _health(self, _: web.Request) -> web.Response:
        if self._controller and (dead := self._controller.dead_watches()):
            return web.Response(status=503, text=f"dead watches: {', '.join(dead)}\n")
        return web.Response(text="ok\n")

    async def _ready(self, request: web.Request) -> web.Response:
        if self._installation.admission_certificates and not (self._webhook and self._webhook.listening):
            return web.Response(status=503, text="the webhook waits until the cluster has been read\n")
        return await self._health(request)


async def _elect(lease: Lease, identity: str) -> None:
    log.info("waiting for the Lease", extra={"identity": identity})
    await lease.acquire()
    log.info("leading", extra={"identity": identity})


async def _metrics(_: web.Request) -> web.Response:
    # With metrics by workload it can take a second, and drills on this loop are reading clocks.
    return web.Response(
        body=await asyncio.to_thread(generate_latest), headers={"Content-Type": CONTENT_TYPE_LATEST}
    )
