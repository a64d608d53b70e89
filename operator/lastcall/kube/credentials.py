"""Open HTTP sessions that reach a context's API server as its user."""

from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import aiohttp
from pydantic import ValidationError
from yarl import URL

from lastcall.kube import kubeconfig as kubeconfigs
from lastcall.kube.kubeconfig import Cluster, Context, User, kubeconfig_files, load_context
from lastcall.kube.library import Connection
from lastcall.kube.login import Credential, Login, TokenFile
from lastcall.kube.oidc import Oidc
from lastcall.kube.plugin import Plugin
from lastcall.kube.proxy import SOCKS, proxy_for
from lastcall.model.errors import InputError, describe_invalid


class Credentials:
    def __init__(self, context: Context, connection: Connection, login: Login | None) -> None:
        self._cluster = cluster = context.cluster or Cluster(server=connection.server)
        url = _server_url(cluster)
        self.context, self.namespace, self.server = context.name, context.namespace, str(url).rstrip("/")
        self._origin = _origin(url)
        self._proxy = proxy_for(url, cluster.proxy_url)
        if self._proxy and self._proxy.scheme in SOCKS and cluster.tls_server_name:
            raise InputError("tls-server-name is not supported together with a SOCKS proxy")
        self._impersonation = _impersonation(context.user)
        self._connection, self._login = connection, login
        self._tls = connection.tls
        self._certificate = ""

    def open_session(self, *outer: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
        """A session that adds the user's credentials to each call. It reads no ~/.netrc."""
        middlewares = [*outer, self._authenticate]
        # With no limit, since watches hold a connection each and must never make a call wait for one.
        if self._proxy and self._proxy.scheme in SOCKS:
            from lastcall.kube.socks import SocksConnector

            return aiohttp.ClientSession(
                connector=SocksConnector(self._proxy, self._tls), middlewares=middlewares
            )
        connector = aiohttp.TCPConnector(limit=0, ssl=self._tls)
        return aiohttp.ClientSession(connector=connector, proxy=self._proxy, middlewares=middlewares)

    async def log_in(self) -> tuple[str | None, Credential | None]:
        """The Authorization header, and the credential behind it if that is one that runs out."""
        credential = await self._login.credential() if self._login else None
        if credential and credential.client_certificate_data not in ("", self._certificate):
            pair = {
                "client-certificate-data": b64encode(credential.client_certificate_data.encode()),
                "client-key-data": b64encode(credential.client_key_data.encode()),
            }
            self._tls = (await Connection.of(self._cluster.fields(), pair)).tls
            self._certificate = credential.client_certificate_data
        token = credential.token if credential else ""
        header = f"Bearer {token}" if token else await self._connection.authorization()
        if header and not header.isprintable():
            raise InputError("the user's token holds a line break or a control character")
        return header, credential

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if _origin(request.url) != self._origin:
            raise aiohttp.ClientConnectionError("it redirects to another server")
        header, credential = await self.log_in()
        if header:
            request.headers["Authorization"] = header
        request.headers.extend(self._impersonation)
        request.server_hostname = self._cluster.tls_server_name
        # Connections are pooled by this, so one that showed an older certificate is never used again.
        request._ssl = self._tls
        response = await send(request)
        if response.status == 401 and self._login and credential:
            self._login.discard(credential)
        return response


async def load_credentials(kubeconfig: str | None, context: str | None) -> Credentials:
    """Raises InputError for a kubeconfig that cannot be used as kubectl would use it."""
    try:
        credentials = await _credentials_of(load_context(kubeconfig, context))
        await credentials.log_in()
    except (InputError, OSError, ValueError) as error:
        reason = describe_invalid(error) if isinstance(error, ValidationError) else error
        files = ", ".join(map(Path.as_posix, kubeconfig_files(kubeconfig)))
        raise InputError(f"cannot use the kubeconfig {files}: {reason}") from None
    return credentials


async def _credentials_of(context: Context) -> Credentials:
    if not (cluster := context.cluster):
        return Credentials(context, Connection.of_pod(kubeconfigs.SERVICE_ACCOUNT), None)
    if cluster.insecure_skip_tls_verify and (
        cluster.certificate_authority or cluster.certificate_authority_data
    ):
        raise InputError("it has both a certificate authority and insecure-skip-tls-verify")
    # Like kubectl, send no credential over plain HTTP.
    user = context.user if _server_url(cluster).scheme == "https" else User()
    connection = await Connection.of(cluster.fields(), user.fields("exec", "auth_provider", "token_file"))
    return Credentials(context, connection, _login(cluster, user, context.user_entry))


def _login(cluster: Cluster, user: User, entry: tuple[Path, str]) -> Login | None:
    """What gives the user's credential, where the kubeconfig does not hold it."""
    if user.username and (user.token or user.token_file):
        raise InputError("its user has both a token and a username; keep one of them")
    if user.token_file:
        return TokenFile(user.token_file)
    if user.token or user.username:
        return None
    if provider := user.auth_provider:
        if provider.name != "oidc":
            raise InputError(
                f"the auth-provider {provider.name} is not supported; use a credential plugin (exec)"
            )
        return Oidc(provider.config, *entry)
    has_certificate = user.client_certificate or user.client_certificate_data
    return Plugin(user.exec, cluster) if user.exec and not has_certificate else None


def _server_url(cluster: Cluster) -> URL:
    try:
        url = URL(cluster.server)
    except ValueError:
        url = URL()
    if url.scheme not in ("https", "http") or not url.host or url.user:
        raise InputError("the cluster's server must be a URL such as https://host:6443, with no user name")
    return url.with_query(None).with_fragment(None)


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if headers and not user.as_user:
        raise InputError("as-groups, as-uid and as-user-extra need `as`, the user to impersonate")
    headers += [("Impersonate-User", user.as_user)] if user.as_user else []
    if not all(value.isprintable() for _, value in headers):
        raise InputError("a name to impersonate holds a line break or a control character")
    return headers


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    """Not `url.origin()`, which differs with whether the default port is written out."""
    return url.scheme, url.raw_host, url.port
