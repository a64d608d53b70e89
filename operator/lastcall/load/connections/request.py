"""A RequestSpec, checked and made ready for one route."""

import base64
import binascii
import re
import ssl
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from lastcall.load.connections.tls import client_context
from lastcall.load.connections.unsized import UnsizedReplies
from lastcall.model.errors import InputError
from lastcall.model.traffic import RequestSpec, Route

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_UNDECODED_BYTE = re.compile("[\ud800-\udfff]")
_OWN_HEADERS = ("connection", "content-length", "transfer-encoding", "upgrade")


@dataclass(frozen=True, eq=False, repr=False)
class Request:
    host: str
    port: int
    tls: ssl.SSLContext | None
    authority: str
    method: str
    path: str
    headers: dict[str, str]
    """With lower-case names, and without Host."""
    body: bytes
    expected: frozenset[int]
    expected_text: bytes
    timeout: float
    unsized_replies: UnsizedReplies


def prepare(spec: RequestSpec, route: Route, alpn: str, *, slow: bool = False) -> Request:
    scheme, host, port = split_origin(route.origin)
    given = {**spec.headers, **_read_headers(spec.headers_dir)}
    check_headers(given)
    check_expected_text(spec)
    headers = {"user-agent": "lastcall"} | {name.lower(): value.strip() for name, value in given.items()}
    authority = f"[{host}]" if ":" in host else host
    if port != _DEFAULT_PORTS[scheme]:
        authority += f":{port}"
    try:
        body = base64.b64decode(spec.body_base64, validate=True)
    except binascii.Error:
        raise InputError("the request's body is not base64") from None
    path = spec.slow_path if slow and spec.slow_path else route.path or spec.path
    return Request(
        host=host,
        port=port,
        tls=_tls_context(spec.ca_pem, alpn) if scheme == "https" else None,
        authority=headers.pop("host", authority),
        method=spec.method,
        path=path,
        headers=headers,
        body=body,
        expected=frozenset(spec.expect or range(200, 300)),
        expected_text=b"" if slow else spec.expect_text.encode(),
        timeout=spec.slow_timeout if slow else spec.timeout,
        unsized_replies=_unsized_replies(route.origin, spec.method, path),
    )


def check_expected_text(spec: RequestSpec) -> None:
    if not spec.expect_text:
        return
    if _UNDECODED_BYTE.search(spec.expect_text):
        raise InputError("the expected text is not UTF-8")
    if spec.method == "HEAD" or spec.protocol == "sse":
        raise InputError(
            "an expected text needs a complete reply body, so it cannot be used with HEAD or sse"
        )
    if spec.protocol == "websocket" and not spec.body_base64:
        raise InputError("an expected text needs a message to answer: give a body")


def split_origin(origin: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(origin)
        host = (parts.hostname or "").encode("idna").decode()
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
        if parts.scheme in _DEFAULT_PORTS and port and re.fullmatch(r"[\w.:%-]+", host):
            return parts.scheme, host, port
    except (ValueError, KeyError):
        pass
    raise InputError("the URL must begin with http:// or https:// and have a valid host and port")


def check_headers(headers: dict[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            # The name is not shown: in a mistyped header it may be the secret.
            raise InputError("a header's name is empty or has a character that HTTP does not allow")
        if name.lower() in _OWN_HEADERS:
            raise InputError(f"the header {name} cannot be given: lastcall sets it")
        if _CONTROL_CHARACTER.search(value):
            raise InputError(f"the value of the header {name} has a line break or a control character")
        if _UNDECODED_BYTE.search(value):
            raise InputError(f"the value of the header {name} is not UTF-8 text")


def _read_headers(folder: str | None) -> dict[str, str]:
    if folder is None:
        return {}
    try:
        # The kubelet keeps a mounted Secret's bookkeeping in names that begin with a dot.
        files = [file for file in Path(folder).iterdir() if not file.name.startswith(".")]
        return {file.name: file.read_text(encoding="utf-8-sig").strip() for file in files}
    except OSError as error:
        raise InputError(f"cannot read the headers in {folder}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"a header in {folder} is not UTF-8 text") from None


@lru_cache(maxsize=256)
def _unsized_replies(origin: str, method: str, path: str) -> UnsizedReplies:
    """Shared, so that the check before the load gives the first whole reply to compare with."""
    return UnsizedReplies()


@cache
def _tls_context(ca_pem: str | None, alpn: str) -> ssl.SSLContext:
    context = client_context(ca_pem)
    context.set_alpn_protocols([alpn])
    return context
