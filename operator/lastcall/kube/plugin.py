"""Run a kubeconfig's credential plugin as kubectl does."""

import asyncio
import os
import time
from base64 import b64encode
from pathlib import Path

import orjson
from pydantic import AwareDatetime, ValidationError

from lastcall.kube.kubeconfig import Cluster, Exec
from lastcall.model.base import KubeObject, Model
from lastcall.model.errors import EnvironmentFailedError

RENEW_SECONDS = 10
EXTENSION = "client.authentication.k8s.io/exec"


class PluginError(EnvironmentFailedError):
    """The plugin gave no credential."""


class Credential(Model):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None

    @property
    def is_lapsing(self) -> bool:
        expiry = self.expiration_timestamp
        return expiry is not None and expiry.timestamp() - time.time() < RENEW_SECONDS


class _Output(Model):
    status: Credential


class Plugin:
    def __init__(self, settings: Exec, cluster: Cluster) -> None:
        self._name = Path(settings.command).name
        self._command = [settings.command, *settings.args]
        self._install_hint = settings.install_hint
        self._interactive = os.isatty(0) and settings.interactive_mode != "Never"
        if settings.interactive_mode == "Always" and not self._interactive:
            raise self._failure("needs a terminal (interactiveMode: Always)")
        spec: KubeObject = {"interactive": self._interactive}
        if settings.provide_cluster_info:
            spec["cluster"] = _cluster_info(cluster)
        request = {"apiVersion": settings.api_version, "kind": "ExecCredential", "spec": spec}
        self._variables = {each.name: each.value for each in settings.env}
        self._variables["KUBERNETES_EXEC_INFO"] = orjson.dumps(request).decode()
        self._credential: Credential | None = None
        self._running = asyncio.Lock()

    async def credential(self) -> Credential:
        """A token, such as EKS's of 15 minutes, can lapse during a drill. Many calls share one renewal."""
        async with self._running:
            if self._credential is None or self._credential.is_lapsing:
                self._credential = self._parse(await self._run())
            return self._credential

    def discard(self, refused: Credential) -> None:
        """Forget a credential that the server refused, so that the next call runs the plugin again."""
        if self._credential is refused:
            self._credential = None

    async def _run(self) -> bytes:
        """Its stderr is the user's: that is where it asks for a login, or says why it failed."""
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command,
                env=os.environ | self._variables,
                stdin=None if self._interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
            )
        except OSError as error:
            raise self._failure(f"cannot be run: {error.strerror}. {self._install_hint}".strip()) from error
        try:
            output, _ = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise self._failure(f"exited with code {process.returncode}")
        return output

    def _parse(self, output: bytes) -> Credential:
        try:
            found = _Output.model_validate_json(output, extra="ignore").status
        except ValidationError:
            raise self._failure("printed no valid ExecCredential") from None
        if not (found.token or (found.client_certificate_data and found.client_key_data)):
            raise self._failure("gave neither a token nor a certificate with its key")
        return found

    def _failure(self, what: str) -> PluginError:
        return PluginError(f"the kubeconfig's credential plugin {self._name} {what}")


def _cluster_info(cluster: Cluster) -> KubeObject:
    fields = {"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"}
    info = cluster.model_dump(include=fields, by_alias=True, exclude_defaults=True)
    if authority := cluster.authority():
        info["certificate-authority-data"] = b64encode(authority).decode()
    info["config"] = next((each.extension for each in cluster.extensions if each.name == EXTENSION), None)
    return info
