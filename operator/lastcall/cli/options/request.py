"""The options that say what to send, shared by `load`, `drill` and `breaker`."""

import base64
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlsplit

from lastcall.cli.options.declare import option
from lastcall.cli.options.validation import validated
from lastcall.load.connections.request import check_headers, split_origin
from lastcall.model.errors import InputError
from lastcall.model.traffic import PROTOCOLS, RequestSpec

PANEL = "Requests"
MAX_FILE_BYTES = 8 * 2**20
DEFAULT_LANES = "fresh,reused"
_option = partial(option, panel=PANEL)

PathOption = Annotated[
    str | None,
    _option(
        "--path", metavar="PATH", text="The path to request. Default: /. For gRPC, /package.Service/Method."
    ),
]


@dataclass(frozen=True)
class RequestFlags:
    method: Annotated[
        str | None, _option("--method", "-X", metavar="METHOD", text="The HTTP method. Default: GET.")
    ] = None
    header: Annotated[
        list[str] | None,
        _option(
            "--header",
            "-H",
            metavar="'NAME: VALUE'",
            text="A request header. Repeatable. @FILE reads one header per line.",
        ),
    ] = None
    body: Annotated[str | None, _option(metavar="TEXT", text="The request's body, or @FILE.")] = None
    expect: Annotated[
        list[str] | None,
        _option(
            metavar="STATUSES", text="The statuses that count as served, such as 200,404,3xx. Default: 2xx."
        ),
    ] = None

    def request(self, path: str | None) -> RequestSpec:
        """What was not given stays unset in the result."""
        return validated(RequestSpec, path=path and _escaped(path), **self._fields())

    def given(self, path: str | None) -> dict[str, str]:
        """The options that were given and that a workload's annotations could set too, by field."""
        named = {name: vars(self).get(name) for name in ("slow_path", "protocol")}
        named |= {"path": path, "method": self.method, "body_base64": self.body}
        return {name: value for name, value in named.items() if value is not None}

    def _fields(self) -> dict[str, object]:
        return {
            "method": self.method and self.method.upper(),
            "headers": self.header and _headers(self.header),
            "body_base64": self.body and base64.b64encode(_body(self.body)).decode(),
            "expect": self.expect and _statuses(",".join(self.expect)),
        }


@dataclass(frozen=True)
class LoadFlags(RequestFlags):
    protocol: Annotated[str | None, _option(metavar="NAME", text=f"One of {', '.join(PROTOCOLS)}.")] = None
    lanes: Annotated[
        str,
        _option("--lanes", metavar="LANES", text="fresh: a new connection per request. reused: kept alive."),
    ] = DEFAULT_LANES
    timeout: Annotated[
        float | None, _option(metavar="SECONDS", text="Timeout for a whole request. Default: 5.")
    ] = None
    slow_path: Annotated[
        str | None, _option(metavar="PATH", text="Also send long-running requests to this path.")
    ] = None
    slow_timeout: Annotated[
        float | None, _option(metavar="SECONDS", text="Timeout for a --slow-path request. Default: 60.")
    ] = None
    expect_text: Annotated[
        str | None, _option(metavar="TEXT", text="Count a reply as dropped unless its body holds this text.")
    ] = None
    ca: Annotated[str | None, _option(metavar="FILE", text="Trust the CA in this PEM file.")] = None

    def parsed_lanes(self) -> list[str]:
        names, known = {name.strip() for name in self.lanes.split(",")}, DEFAULT_LANES.split(",")
        if not names <= set(known):
            raise InputError(f"--lanes takes fresh, reused or {DEFAULT_LANES}")
        return [lane for lane in known if lane in names]

    def _fields(self) -> dict[str, object]:
        return super()._fields() | {
            "protocol": self.protocol,
            "timeout": self.timeout,
            "expect_text": self.expect_text,
            "slow_path": self.slow_path and _escaped(self.slow_path),
            "slow_timeout": self.slow_timeout,
            "ca_pem": None if self.ca is None else _certificates(self.ca),
        }


def split_url(url: str) -> tuple[str, str]:
    """Its origin, and its path with the query."""
    scheme, host, port = split_origin(url)
    parts = urlsplit(url)
    if parts.username is not None:
        raise InputError("a password in the URL would be in the result: use -H 'Authorization: ...'")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}", _escaped(path)


def _escaped(path: str) -> str:
    if not path.startswith("/"):
        raise InputError("a path must begin with /")
    return quote(path, safe="%/?:@!$&'()*+,;=[]", errors="surrogateescape")


def _headers(given: list[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in (line for each in given for line in _header_lines(each)):
        name, colon, value = line.partition(":")
        if not colon:
            raise InputError("a header must be given as 'NAME: VALUE'")
        name, value = name.strip().lower(), value.strip(" \t")
        joint = "; " if name == "cookie" else ", "
        headers[name] = headers[name] + joint + value if name in headers else value
    check_headers(headers)
    return headers


def _header_lines(given: str) -> list[str]:
    if not given.startswith("@"):
        return [given]
    try:
        lines = [line.strip() for line in _read(given[1:]).decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise InputError(f"{given[1:]} is not UTF-8 text") from None
    return [line for line in lines if line and not line.startswith("#")]


def _body(given: str) -> bytes:
    return _read(given[1:]) if given.startswith("@") else given.encode(errors="surrogateescape")


def _statuses(text: str) -> list[int]:
    statuses: list[int] = []
    for word in text.lower().replace(" ", "").split(","):
        if not re.fullmatch(r"[1-5](xx|[0-9]{2})", word):
            raise InputError(f"--expect takes statuses such as 200 or 3xx, not {word!r}")
        statuses += range(int(word.replace("x", "0")), int(word.replace("x", "9")) + 1)
    return statuses


def _certificates(file: str) -> str:
    # Only ASCII is PEM; bundles carry other text in their comments.
    pem = _read(file).decode("ascii", "ignore")
    if "BEGIN CERTIFICATE" not in pem:
        raise InputError(f"--ca: {file} holds no certificate in PEM form")
    return pem


def _read(name: str) -> bytes:
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data
