"""Find the cluster as kubectl does: by a kubeconfig, or else by the pod's own account."""

import os
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.config import ConfigException, load_incluster_config
from kubernetes.aio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from lastcall.kube.plugin import Plugin
from lastcall.model.errors import InputError

DEFAULT_KUBECONFIG = "~/.kube/config"
OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Credentials:
    api: Any
    context: str
    namespace: str


async def load_credentials(kubeconfig: str | None, context: str | None) -> Credentials:
    named = kubeconfig or os.environ.get("KUBECONFIG")
    files = named or DEFAULT_KUBECONFIG
    configuration = Configuration()
    # Watches hold a connection each, and must never make a call wait for one.
    configuration.connection_pool_maxsize = 0
    try:
        if named or context or not _has_only_own_account():
            return await _from_kubeconfig(files, context, configuration)
        return _from_own_account(configuration)
    except (ConfigException, OSError) as error:
        # The library names an entry by its whole content, credentials included.
        reason = str(error).partition("/{")[0]
        raise InputError(f"cannot use the kubeconfig {files}: {reason}") from error
    except (yaml.YAMLError, TypeError, AttributeError, KeyError, ValueError) as error:
        # These can quote the file, which holds credentials.
        raise InputError(f"cannot use the kubeconfig {files}: it is empty, or is not a kubeconfig") from error


def _has_only_own_account() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ and not Path(DEFAULT_KUBECONFIG).expanduser().exists()


def _from_own_account(configuration: Any) -> Credentials:
    load_incluster_config(configuration)
    namespace = OWN_NAMESPACE.read_text()
    return Credentials(ApiClient(configuration), "in-cluster", namespace)


async def _from_kubeconfig(files: str, context: str | None, configuration: Any) -> Credentials:
    loader = KubeConfigLoader(KubeConfigMerger(files).config, context, config_base_path=None)
    user = loader._user  # The library has no public way to it.
    if user and (settings := user.value.pop("exec", None)):
        await _use_plugin(Plugin(settings, Path(user.path)), user.value, configuration)
    await loader.load_and_set(configuration)
    chosen = loader.current_context
    namespace = chosen["context"].get("namespace") or "default"
    return Credentials(ApiClient(configuration), str(chosen["name"]), namespace)


async def _use_plugin(plugin: Plugin, user: dict[str, Any], configuration: Any) -> None:
    async def set_token(_: Any) -> None:
        configuration.api_key["BearerToken"] = f"Bearer {(await plugin.credential()).token}"

    first = await plugin.credential()
    if first.token:
        configuration.refresh_api_key_hook = set_token
        user["token"] = first.token
    if first.client_certificate_data:
        user["client-certificate-data"] = b64encode(first.client_certificate_data.encode()).decode()
        user["client-key-data"] = b64encode(first.client_key_data.encode()).decode()
