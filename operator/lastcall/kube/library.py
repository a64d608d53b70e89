"""What lastcall takes from the `kubernetes` package: static credentials, a pod's account, TLS and OIDC.

Its merging of files, its credential plugins and its typed calls are not used; the modules that take their
place say why.
"""

import os
import ssl
import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from lastcall.model.errors import InputError

# The package's __init__ imports its blocking half, with requests and oauthlib, which takes three times as
# long as the asyncio half. So it is not run: only the parts that are imported by name are loaded.
if "kubernetes" not in sys.modules and (_spec := find_spec("kubernetes")):
    sys.modules["kubernetes"] = module_from_spec(_spec)
# Its import fails for a user who has no home, as in a container whose user id is not in /etc/passwd.
if os.path.expanduser("~") == "~":  # noqa: PTH111
    os.environ["HOME"] = "/"

from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config import ConfigException, kube_config
from kubernetes.aio.config.incluster_config import InClusterConfigLoader
from kubernetes.aio.config.openid import OpenIDRequestor

__all__ = ["ConfigException", "Connection", "OpenIDRequestor", "authority_data"]


class Connection:
    """A server's address, the TLS settings for it, and the user's Authorization header."""

    def __init__(self, configuration: Configuration) -> None:
        self.server: str = configuration.host
        self.tls = _tls_context(configuration)
        self._configuration = configuration

    @classmethod
    async def of(cls, cluster: dict[str, Any], user: dict[str, Any]) -> Connection:
        """From a kubeconfig's entries. The user has no plugin: the package takes its failure for no user."""
        entries = {"cluster": cluster, "user": user, "context": {"cluster": "chosen", "user": "chosen"}}
        config = {f"{kind}s": [{"name": "chosen", kind: entry}] for kind, entry in entries.items()}
        configuration = Configuration()
        try:
            await kube_config.KubeConfigLoader(config, "chosen").load_and_set(configuration)
            return cls(configuration)
        except ConfigException as error:
            raise InputError(str(error)) from None
        finally:
            # It would leave the private key in a file until the process exits, and for ever after SIGKILL.
            kube_config._cleanup_temp_files()

    @classmethod
    def of_pod(cls, account: Path) -> Connection:
        """From a service account's folder. Its token is read again each minute, as the kubelet renews it."""
        configuration = Configuration()
        try:
            InClusterConfigLoader(str(account / "token"), str(account / "ca.crt")).load_and_set(configuration)
        except ConfigException as error:
            raise InputError(str(error)) from None
        return cls(configuration)

    async def authorization(self) -> str | None:
        header: str | None = await self._configuration.get_api_key_with_prefix("BearerToken")
        return header


def authority_data(cluster: dict[str, Any]) -> str | None:
    """The cluster's certificate authority in base64, whether it is given as a file or as data."""
    data: str | None = kube_config.FileOrData(cluster, "certificate-authority").as_data()
    return data


def _tls_context(configuration: Configuration) -> ssl.SSLContext:
    trust = Configuration(ssl_ca_cert=configuration.ssl_ca_cert, verify_ssl=configuration.verify_ssl)
    # Python's default refuses CAs that lack some extensions, as those of older EKS clusters do.
    trust.disable_strict_ssl_verification = True
    try:
        context: ssl.SSLContext = RESTClientObject(trust).ssl_context
    except ssl.SSLError:
        raise InputError("the CA is not a certificate in PEM form") from None
    try:
        if configuration.cert_file:
            # With no password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    except ssl.SSLError:
        raise InputError("the client certificate and its key are not a pair in PEM form") from None
    return context
