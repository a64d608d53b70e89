"""Calls to the API server, as raw JSON: a typed client takes five times the CPU."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import aiohttp
import orjson
from yarl import URL

from lastcall.kube.credentials import Credentials, load_credentials
from lastcall.kube.login import LoginError
from lastcall.kube.resources import ACCESS_REVIEWS, PODS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
PAGE_SIZE = 500
CALL_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)
# An object has at most 1.5 MB, but escapes can make its JSON six times as long.
LONGEST_EVENT_BYTES = 32 * 2**20
WATCH_SECONDS = 120
# As many as kubectl makes.
MOST_RETRIES = 10
LONGEST_RETRY_SECONDS = 60
# Under the 20 s after which kubeadm's HAProxy closes an idle connection.
PING_SECONDS = 12


class ApiError(EnvironmentFailedError):
    """The API server refused a call, or gave no answer (status 0)."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, credentials: Credentials, session: aiohttp.ClientSession) -> None:
        self.credentials = credentials
        self._session = session
        self.context = credentials.context
        self.namespace = credentials.namespace

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        **query: str,
    ) -> KubeObject:
        async with self._open(method, path, query, body, content_type) as response:
            found: KubeObject = orjson.loads(await response.read())
            return found

    async def get(self, resource: Resource, namespace: str | None, name: str) -> KubeObject:
        return await self.call("GET", resource.path(namespace, name))

    async def pages(
        self, resource: Resource, namespace: str | None, **query: str
    ) -> AsyncIterator[KubeObject]:
        """Each page of a list. Items get the `apiVersion` and `kind` that the server leaves out of them."""
        query.setdefault("limit", str(PAGE_SIZE))
        while True:
            page = await self.call("GET", resource.path(namespace), **query)
            for item in page["items"]:
                item.update(resource.type_fields)
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    async def items(self, resource: Resource, namespace: str | None, **query: str) -> list[KubeObject]:
        return [item async for page in self.pages(resource, namespace, **query) for item in page["items"]]

    async def create(
        self, resource: Resource, namespace: str | None, body: KubeObject, **query: str
    ) -> KubeObject:
        return await self.call("POST", resource.path(namespace), resource.type_fields | body, **query)

    async def apply(self, resource: Resource, namespace: str | None, body: KubeObject) -> KubeObject:
        """Create or replace an object of ours in one call."""
        path, typed = resource.path(namespace, body["metadata"]["name"]), resource.type_fields | body
        return await self.call("PATCH", path, typed, APPLY_PATCH, fieldManager="lastcall", force="true")

    async def patch(
        self, resource: Resource, namespace: str | None, name: str, body: KubeObject, subresource: str = ""
    ) -> KubeObject:
        return await self.call("PATCH", resource.path(namespace, name, subresource), body, MERGE_PATCH)

    async def delete(self, resource: Resource, namespace: str | None, name: str) -> None:
        """Delete an object and what it owns. One that is already gone is no error."""
        try:
            await self.call("DELETE", resource.path(namespace, name), propagationPolicy="Background")
        except ApiError as error:
            if error.status != 404:
                raise

    async def watch(
        self,
        resource: Resource,
        namespace: str | None,
        version: str,
        on_open: Callable[[], None] = lambda: None,
        /,
        **query: str,
    ) -> AsyncIterator[tuple[str, KubeObject]]:
        """Changes since `version`, bookmarks included, until the server ends the watch.

        A connection that goes silent fails soon after the time at which the server should have ended it.
        """
        query |= {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        timeout = aiohttp.ClientTimeout(total=WATCH_SECONDS + 15, connect=10)
        async with self._open("GET", resource.path(namespace), query, timeout=timeout) as response:
            on_open()
            while line := await response.content.readline(max_line_length=LONGEST_EVENT_BYTES):
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]

    async def log(self, namespace: str, pod: str, container: str, **query: str) -> AsyncIterator[bytes]:
        """A container's log, in pieces as they come."""
        timeout = aiohttp.ClientTimeout(connect=10) if "follow" in query else CALL_TIMEOUT
        path = PODS.path(namespace, pod, "log")
        async with self._open("GET", path, query | {"container": container}, timeout=timeout) as response:
            async for chunk in response.content.iter_any():
                yield chunk

    async def may(self, verb: str, resource: Resource, namespace: str, name: str, subresource: str) -> bool:
        attributes = {
            "verb": verb,
            "group": resource.group,
            "resource": resource.plural,
            "subresource": subresource,
            "namespace": namespace,
            "name": name,
        }
        review = await self.create(ACCESS_REVIEWS, None, {"spec": {"resourceAttributes": attributes}})
        return bool(review["status"]["allowed"])

    async def attach(self, namespace: str, pod: str, container: str) -> aiohttp.ClientWebSocketResponse[bool]:
        """A socket to a container's stdin and stdout. Each frame starts with its channel's number."""
        query = {"container": container, "stdin": "true", "stdout": "true", "stderr": "true"}
        url = self._url(PODS.path(namespace, pod, "attach"), query)
        with self._explained():
            return await self._session.ws_connect(
                url, protocols=["v4.channel.k8s.io"], heartbeat=PING_SECONDS
            )

    def _url(self, path: str, query: dict[str, str]) -> URL:
        return URL(self.credentials.server + path, encoded=True).with_query(query)

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: Any = None,
        content_type: str = "application/json",
        timeout: aiohttp.ClientTimeout = CALL_TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Make a call. One that the server is too busy for is made again after the time that it asks."""
        data = None if body is None else orjson.dumps(body)
        for retries_left in range(MOST_RETRIES, -1, -1):
            with self._explained():
                async with self._session.request(
                    method,
                    self._url(path, query),
                    data=data,
                    headers={"Content-Type": content_type, "Accept": "application/json"},
                    timeout=timeout,
                    allow_redirects=False,
                ) as response:
                    if response.status < 300:
                        yield response
                        return
                    refusal = await _refusal(response)
            delay = _retry_delay(response)
            if delay is None or not retries_left:
                raise refusal
            await asyncio.sleep(delay)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LoginError as error:
            raise ApiError(401, str(error)) from error
        except (aiohttp.ClientError, OSError, orjson.JSONDecodeError) as error:
            # The whole text of a proxy's refusal holds its URL, with the password.
            refused = isinstance(error, aiohttp.ClientResponseError) and f"{error.status} {error.message}"
            reason = refused or str(error) or "it timed out"
            raise ApiError(0, f"no answer from the API server of context {self.context}: {reason}") from error


class RightsRemembered(Kube):
    """Asks about each right once, for a command that runs many drills."""

    def __init__(self, kube: Kube) -> None:
        super().__init__(kube.credentials, kube._session)
        self._answers: dict[object, bool] = {}
        self._asking: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def may(self, verb: str, resource: Resource, namespace: str, name: str, subresource: str) -> bool:
        if name and await self.may(verb, resource, namespace, "", subresource):
            return True
        async with self._asking[right := (verb, resource, namespace, name, subresource)]:
            if right not in self._answers:
                self._answers[right] = await super().may(*right)
        return self._answers[right]


def _retry_delay(response: aiohttp.ClientResponse) -> int | None:
    """How long to wait before a refused call is made again. None: it is not."""
    asked = response.headers.get("Retry-After", "")
    if asked.isdecimal() and (response.status == 429 or response.status >= 500):
        return int(asked) if int(asked) <= LONGEST_RETRY_SECONDS else None
    # To an eviction, a bare 429 is a disruption budget's refusal.
    return 1 if response.status == 429 and response.method == "GET" else None


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    """The message of a Status object; a proxy, or a path that nothing serves, answers in plain text."""
    text = await response.text(errors="replace")
    message = text.strip()[:300]
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        message = str(orjson.loads(text)["message"])
    return ApiError(response.status, message or f"the API server answered {response.status}")


async def _explain_refused_upgrade(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp drops the body of a refused WebSocket, which is where an admission policy gives its reason."""
    response = await send(request)
    if "Upgrade" in request.headers and response.status != 101:
        async with response:
            raise await _refusal(response)
    return response


@asynccontextmanager
async def connect(kubeconfig: str | None = None, context: str | None = None) -> AsyncIterator[Kube]:
    credentials = await load_credentials(kubeconfig, context)
    async with credentials.open_session(_explain_refused_upgrade) as session:
        yield Kube(credentials, session)
