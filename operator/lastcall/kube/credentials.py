"""Open HTTP sessions that reach a context's API server as its user."""

import ssl
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import quote

import aiohttp
from pydantic import ValidationError
from yarl import URL

from lastcall.kube.kubeconfig import Cluster, Context, User, kubeconfig_files, load_context
from lastcall.kube.plugin import Credential, Plugin
from lastcall.kube.proxy import SOCKS, proxy_for
from lastcall.load.tls import client_context
from lastcall.model.errors import InputError, describe_invalid


class Credentials:
    def __init__(self, context: Context) -> None:
        cluster, url = context.cluster, _server_url(context.cluster)
        self.context, self.namespace, self.server = context.name, context.namespace, str(url).rstrip("/")
        self._origin, self._server_name = _origin(url), cluster.tls_server_name
        self._proxy = proxy_for(url, cluster.proxy_url)
        if self._proxy and self._proxy.scheme in SOCKS and cluster.tls_server_name:
            raise InputError("tls-server-name is not supported together with a SOCKS proxy")
        self._impersonation = _impersonation(context.user)
        # Like kubectl, send no credential over plain HTTP.
        self._user = user = context.user if url.scheme == "https" else User()
        self._tls = _tls_context(cluster)
        if certificate := user.certificate():
            self._present(certificate)
        has_own = self._authorization() or certificate
        self._plugin = Plugin(user.exec, cluster) if user.exec and not has_own else None
        self._from_plugin: Credential | None = None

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

    async def log_in(self) -> Credential | None:
        """Run the credential plugin, if there is one and its last credential is about to expire."""
        if not self._plugin:
            return None
        credential = await self._plugin.credential()
        if credential is not self._from_plugin and credential.client_certificate_data:
            self._present(f"{credential.client_certificate_data}\n{credential.client_key_data}".encode())
        self._from_plugin = credential
        return credential

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if _origin(request.url) != self._origin:
            raise aiohttp.ClientConnectionError("it redirects to another server")
        credential = await self.log_in()
        if authorization := self._authorization(credential):
            request.headers["Authorization"] = authorization
        request.headers.extend(self._impersonation)
        request.server_hostname = self._server_name
        response = await send(request)
        if response.status == 401 and self._plugin and credential:
            self._plugin.discard(credential)
        return response

    def _authorization(self, credential: Credential | None = None) -> str | None:
        user = self._user
        if user.username or user.password:
            return aiohttp.encode_basic_auth(user.username, user.password)
        # The file is read for each call, because the kubelet replaces a pod's token.
        token = user.token_file.read_text().strip() if user.token_file else user.token
        token = token or _oidc_token(user) or (credential.token if credential else None)
        if token and not token.isprintable():
            raise InputError("the user's token holds a line break or a control character")
        return f"Bearer {token}" if token else None

    def _present(self, certificate_and_key: bytes) -> None:
        # Python loads a client certificate only from a file. This one is private and is removed at once.
        with NamedTemporaryFile(buffering=0) as file:
            file.write(certificate_and_key)
            try:
                self._tls.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise InputError("the client certificate and its key are not a pair in PEM form") from None


async def load_credentials(kubeconfig: str | None, context: str | None) -> Credentials:
    """Raises InputError for a kubeconfig that cannot be used as kubectl would use it."""
    try:
        credentials = Credentials(load_context(kubeconfig, context))
    except (InputError, ValidationError, OSError, UnicodeError) as error:
        reason = describe_invalid(error) if isinstance(error, ValidationError) else error
        files = ", ".join(map(Path.as_posix, kubeconfig_files(kubeconfig)))
        raise InputError(f"cannot use the kubeconfig {files}: {reason}") from None
    await credentials.log_in()
    return credentials


def _server_url(cluster: Cluster) -> URL:
    try:
        url = URL(cluster.server)
    except ValueError:
        url = URL()
    if url.scheme not in ("https", "http") or not url.host or url.user:
        raise InputError("the cluster's server must be a URL such as https://host:6443, with no user name")
    return url.with_query(None).with_fragment(None)


def _tls_context(cluster: Cluster) -> ssl.SSLContext:
    authority = cluster.authority()
    if authority and cluster.insecure_skip_tls_verify:
        raise InputError("it has both a certificate authority and insecure-skip-tls-verify")
    context = client_context(authority.decode(errors="ignore") if authority else None)
    if cluster.insecure_skip_tls_verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _oidc_token(user: User) -> str | None:
    if not (provider := user.auth_provider):
        return None
    if provider.name != "oidc":
        raise InputError(
            f"the auth-provider {provider.name} is not supported; use a credential plugin (exec)"
        )
    if not (token := provider.config.get("id-token")):
        raise InputError("the auth-provider oidc has no id-token yet; run any kubectl command to get one")
    return token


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
