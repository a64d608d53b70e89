"""Choose the proxy for the API server as kubectl does. Python's own rules know no CIDR in NO_PROXY."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from lastcall.model.errors import InputError

SOCKS = ("socks5", "socks5h")


def proxy_for(server: URL, proxy_url: str | None) -> URL | None:
    """The kubeconfig's `proxy-url`, or else the proxy that the environment gives for this server."""
    if not proxy_url and not _is_exempt(server):
        proxy_url = _variable(f"{server.scheme}_proxy")
    if not proxy_url:
        return None
    try:
        proxy = URL(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
    except ValueError:
        raise InputError("its proxy's address is not a URL") from None
    if proxy.scheme not in ("http", "https", *SOCKS) or not proxy.host:
        raise InputError(
            f"a {proxy.scheme}:// proxy is not supported; use http, https or socks5, with a host"
        )
    return proxy


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_exempt(server: URL) -> bool:
    entries = ["127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    return server.host == "localhost" or any(_matches(entry.strip(), server) for entry in entries)


def _matches(entry: str, server: URL) -> bool:
    """Whether an entry of NO_PROXY covers the server: `*`, a network, or an address or domain and a port."""
    host = server.raw_host or ""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name, _, port = entry.rpartition(":") if ":" in entry else (entry, "", "")
    if not name or port not in ("", str(server.port)):
        return False
    with suppress(ValueError):
        return ip_address(host) == ip_address(name.strip("[]"))
    # A domain covers its subdomains. With a leading dot it covers only those.
    return host == name or host.endswith("." + name.removeprefix("*.").removeprefix("."))
