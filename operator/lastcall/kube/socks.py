"""Reach the API server through a SOCKS5 proxy, such as that of `ssh -D`."""

import ssl
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL


class SocksConnector(ProxyConnector):
    def __init__(self, proxy: URL, tls: ssl.SSLContext) -> None:
        # The proxy resolves names, as it does for kubectl.
        login: dict[str, Any] = {"username": proxy.user, "password": proxy.password}
        super().__init__(proxy.host or "", proxy.port or 1080, **login, rdns=True, ssl=tls, limit=0)

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        try:
            return await super().connect(*args, **kwargs)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError, EOFError) as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from error
