"""Read an image's configuration from its registry. No layer is downloaded."""

import hashlib
import json
import re
import time
from typing import Any

import httpx

from lastcall.images.credentials import DOCKER_HUB, RegistryError, credentials_for
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.images import ImageConfig, Instruction, image_by_name, which_sh

_SECONDS = 15
_LONGEST_REPLY = 4 * 1024 * 1024
_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)
_DIGEST = r"sha(?:256|512):[0-9a-f]{64,128}"
_PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?:(?P<host>localhost|[\w-]+(?:\.[\w-]+)+|[\w.-]+:\d+)/)?(?P<name>{_PART}(?:/{_PART})*)"
    rf"(?::(?P<tag>\w[\w.-]*))?(?:@(?P<digest>{_DIGEST}))?",
    re.ASCII,
)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}")


def read_image(image: str) -> ImageConfig:
    """Raises RegistryError."""
    if not (reference := _REFERENCE.fullmatch(image)):
        raise RegistryError("that is not a valid name of an image")
    host, name = reference["host"], reference["name"]
    if host in (None, "docker.io", "index.docker.io"):
        host, name = DOCKER_HUB, name if "/" in name else f"library/{name}"
    try:
        with httpx.Client(
            timeout=_SECONDS, follow_redirects=True, trust_env=not _is_loopback(host)
        ) as client:
            session = _Session(client, host, name)
            manifest = session.get("manifests", reference["digest"] or reference["tag"] or "latest")
            if entries := dig(manifest, "manifests"):
                manifest = session.get("manifests", _digest(_for_linux(entries)))
            return _config(image, session.get("blobs", _digest(dig(manifest, "config"))))
    except httpx.TimeoutException:
        raise RegistryError(f"{host} did not answer in {_SECONDS} s") from None
    except httpx.HTTPError, httpx.InvalidURL, OSError:
        raise RegistryError(f"{host} cannot be reached, or its certificate is not trusted") from None
    except ValueError, TypeError, AttributeError, RecursionError:
        raise RegistryError(f"{host} did not answer as a registry does") from None


def _is_loopback(host: str) -> bool:
    return bool(_LOOPBACK.fullmatch(host.partition(":")[0]))


class _Session:
    def __init__(self, client: httpx.Client, host: str, name: str) -> None:
        self._client = client
        self._host = host
        self._name = name
        self._scheme = "https"
        self._headers = {"Accept": _MANIFESTS}
        self._auth: tuple[str, str] | None = None

    def get(self, kind: str, reference: str) -> Any:
        path = f"{self._host}/v2/{self._name}/{kind}/{reference}"
        try:
            reply, body = self._get(path)
        except httpx.ConnectError:
            # As Docker does, allow a registry on this machine to go without TLS.
            if not _is_loopback(self._host):
                raise
            self._scheme = "http"
            reply, body = self._get(path)
        if reply.status_code == 401:
            self._log_in(reply.headers.get("WWW-Authenticate", ""))
            reply, body = self._get(path)
        self._check(reply)
        algorithm, is_digest, digest = reference.partition(":")
        if is_digest and hashlib.new(algorithm, body).hexdigest() != digest:
            raise RegistryError(f"what {self._host} sent does not match its digest")
        return json.loads(body)

    def _get(self, path: str) -> tuple[httpx.Response, bytes]:
        # httpx drops the Authorization header where a redirect leads to another host.
        return self._request("GET", f"{self._scheme}://{path}", headers=self._headers, auth=self._auth)

    def _request(self, method: str, url: str | httpx.URL, **options: Any) -> tuple[httpx.Response, bytes]:
        body, deadline = bytearray(), time.monotonic() + _SECONDS
        with self._client.stream(method, url, **options) as reply:
            for part in reply.iter_bytes():
                body += part
                if len(body) > _LONGEST_REPLY or time.monotonic() > deadline:
                    raise RegistryError(f"the answer of {self._host} is too long or too slow")
        return reply, bytes(body)

    def _log_in(self, challenge: str) -> None:
        credentials = credentials_for(self._host)
        if not challenge.lower().startswith("bearer"):
            self._auth = credentials
            return
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = httpx.URL(fields.get("realm", ""))
        if realm.scheme != "https" and not (_is_loopback(realm.host) and _is_loopback(self._host)):
            raise RegistryError(f"{self._host} asks for a login without TLS")
        query = {"service": fields.get("service", ""), "scope": f"repository:{self._name}:pull"}
        if credentials and credentials.is_refresh_token:
            form = {
                "grant_type": "refresh_token",
                "refresh_token": credentials.secret,
                "client_id": "lastcall",
            }
            reply, body = self._request("POST", realm, data=query | form, follow_redirects=False)
        else:
            reply, body = self._request("GET", realm.copy_merge_params(query), auth=credentials)
        self._check(reply)
        answer = json.loads(body)
        self._headers["Authorization"] = f"Bearer {answer.get('token') or answer.get('access_token')}"

    def _check(self, reply: httpx.Response) -> None:
        if reply.status_code in (401, 403):
            raise RegistryError(f"{self._host} refused access; check the name, and run `docker login`")
        if reply.status_code == 404:
            raise RegistryError(f"{self._host} has no such image")
        if not reply.is_success:
            raise RegistryError(f"{self._host} answered with status {reply.status_code}")


def _for_linux(entries: Any) -> Any:
    """Images for different processors start alike, so any one serves."""
    linux = [entry for entry in entries if dig(entry, "platform", "os") == "linux"]
    if not linux:
        raise RegistryError("it has no image for Linux")
    return next((entry for entry in linux if entry["platform"].get("architecture") == "amd64"), linux[0])


def _digest(descriptor: Any) -> str:
    if not re.fullmatch(_DIGEST, digest := str(dig(descriptor, "digest"))):
        raise ValueError(digest)
    return digest


def _config(image: str, document: Any) -> ImageConfig:
    config = document.get("config") or {}

    def words(name: str) -> tuple[str, ...]:
        return tuple(map(str, config.get(name) or ()))

    pairs = (each.partition("=") for each in words("Env"))
    steps = "\n".join(str(step.get("created_by")) for step in document.get("history") or ())
    by_name = image_by_name(image)
    return ImageConfig(
        image,
        entrypoint=Instruction(words("Entrypoint")),
        cmd=Instruction(words("Cmd")),
        stop_signal=Instruction((str(config.get("StopSignal") or "SIGTERM"),)),
        variables={name: Instruction((value,)) for name, _, value in pairs},
        workdir=str(config.get("WorkingDir") or "/"),
        sh=by_name.sh or which_sh(steps),
        recipe=by_name.recipe,
    )
