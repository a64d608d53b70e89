"""HTTPS servers and proxies that record who calls them, and kubeconfigs that lead to them."""

import asyncio
import json
import socket
import ssl
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import asynccontextmanager, suppress

from aiohttp import test_utils, web

from tests.support.certificates import self_signed, server_context

EMPTY_LIST = {"kind": "ServiceList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": []}


def issue(folder, name, authority, *extensions):
    """The files of a key and of a certificate that `authority`, a key and a certificate, has signed."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    request += [word for each in ("basicConstraints=CA:FALSE", *extensions) for word in ("-addext", each)]
    signer = ["-CAkey", authority[0], "-CA", authority[1]]
    subprocess.run([*request, *signer, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return key, certificate


def data(file):
    return b64encode(file.read_bytes()).decode()


def id_token(seconds, signature="old"):
    claims = json.dumps({"name": "Zo\u00eb ???>>>", "exp": int(time.time()) + seconds}, ensure_ascii=False)
    return f"e30.{urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.{signature}"


class RecordingServer:
    """Answers each call with an empty list, after the replies that are queued in `refusals`."""

    def __init__(self, folder, host="127.0.0.1"):
        self.folder, self.host = folder, host
        # As `openssl req -x509` makes it, with no key usage: Python 3.13's default checks refuse that.
        self.authority = self_signed(folder, "DNS:ca.test")
        self.tls = server_context(
            *issue(folder, "api", self.authority, f"subjectAltName=IP:{host},DNS:api.test")
        )
        self.tls.load_verify_locations(self.authority[1])
        self.tls.verify_mode = ssl.CERT_OPTIONAL
        self.calls, self.refusals = [], []
        self.refresh_tokens = {"first": {"id_token": id_token(3600, "renewed"), "refresh_token": "second"}}
        """As an OIDC issuer: the answer to each refresh token, which works once."""

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_get("/issuer/.well-known/openid-configuration", self._discover)
        app.router.add_post("/issuer/token", self._renew)
        app.router.add_route("*", "/{path:.*}", self._handle)
        secure, plain = test_utils.TestServer(app, host=self.host), test_utils.TestServer(app, host=self.host)
        await secure.start_server(ssl=self.tls)
        async with secure, plain:
            self.url, self.plain_url = (
                f"https://{self.host}:{secure.port}",
                f"http://{self.host}:{plain.port}",
            )
            yield self

    async def _handle(self, request):
        peer = request.get_extra_info("peercert") or {}
        names = ("authorization", "impersonate")
        headers = [(k.lower(), v) for k, v in request.headers.items() if k.lower().startswith(names)]
        self.calls.append({"path": request.path, "headers": sorted(headers), "subject": peer.get("subject")})
        return self.refusals.pop(0) if self.refusals else web.json_response(EMPTY_LIST)

    async def _discover(self, _):
        return web.json_response({"token_endpoint": f"{self.url}/issuer/token"})

    async def _renew(self, request):
        form = await request.post()
        known = request.headers.get("Authorization") == "Basic " + b64encode(b"cli:s3cr3t").decode()
        if known and (answer := self.refresh_tokens.pop(form["refresh_token"], None)):
            return web.json_response({"access_token": "unused", "token_type": "Bearer"} | answer)
        return web.json_response({"error": "invalid_grant"}, status=400)

    def oidc_user(self, **settings):
        """One whose token has expired."""
        config = {
            "idp-issuer-url": f"{self.url}/issuer",
            "idp-certificate-authority-data": data(self.authority[1]),
            "client-id": "cli",
            "client-secret": "s3cr3t",
            "id-token": id_token(-60),
            "refresh-token": "first",
        } | {name.replace("_", "-"): value for name, value in settings.items()}
        return {"auth-provider": {"name": "oidc", "config": {k: v for k, v in config.items() if v}}}

    @property
    def tokens(self):
        return [dict(call["headers"]).get("authorization") for call in self.calls]

    def config(self, name="test", *, cluster=(), user=(("token", "test"),), context=()):
        """A kubeconfig whose server path, context, cluster and user are all called `name`."""
        reach = {"server": f"{self.url}/{name}", "certificate-authority-data": data(self.authority[1])}
        return {
            "clusters": [{"name": name, "cluster": reach | dict(cluster)}],
            "users": [{"name": name, "user": dict(user)}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name} | dict(context)}],
            "current-context": name,
        }

    def kubeconfig(self, **sections):
        (self.folder / "kubeconfig").write_text(json.dumps(self.config(**sections)))
        return str(self.folder / "kubeconfig")


@asynccontextmanager
async def tunnel(connect, idle_seconds=None):
    """A TCP proxy on loopback. `connect` reads the client's greeting and returns where to go."""

    async def serve(reader, writer):
        with suppress(OSError, EOFError, TimeoutError):
            far_reader, far_writer = await asyncio.open_connection(*await connect(reader, writer))
            try:
                async with asyncio.timeout(idle_seconds) as idle:
                    copies = [copy(reader, far_writer, idle), copy(far_reader, writer, idle)]
                    await asyncio.gather(*copies, return_exceptions=True)
            finally:
                far_writer.transport.abort()
        writer.transport.abort()

    async def copy(reader, writer, idle):
        while chunk := await reader.read(2**16):
            if idle_seconds:
                idle.reschedule(asyncio.get_running_loop().time() + idle_seconds)
            writer.write(chunk)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()


def http_or_socks(used):
    """For `tunnel`: speaks either protocol, and adds its name to `used`."""

    async def connect(reader, writer):
        if await reader.readexactly(1) != b"\x05":
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            used.add("http with a password" if "proxy-authorization" in head.lower() else "http")
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return head.split()[1].split(":")
        used.add("socks")
        await reader.readexactly((await reader.readexactly(1))[0])
        writer.write(b"\x05\x00")
        request = await reader.readexactly(10)
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        return socket.inet_ntoa(request[4:8]), int.from_bytes(request[8:])

    return connect
