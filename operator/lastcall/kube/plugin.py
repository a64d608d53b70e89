"""Run a kubeconfig's credential plugin as kubectl does.

The `kubernetes` package hides a plugin's prompt, cannot stop it, and calls the server as no user if it fails.
"""

import asyncio
import os
from pathlib import Path

import orjson
from pydantic import ValidationError

from lastcall.kube.kubeconfig import Cluster, Exec
from lastcall.kube.library import authority_data
from lastcall.kube.login import Credential, Login, LoginError
from lastcall.model.base import KubeObject
from lastcall.model.validation import Model

EXTENSION = "client.authentication.k8s.io/exec"


class _Output(Model):
    status: Credential


class Plugin(Login):
    def __init__(self, settings: Exec, cluster: Cluster) -> None:
        super().__init__()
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

    async def _fetch(self) -> Credential:
        return self._parse(await self._run())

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

    def _failure(self, what: str) -> LoginError:
        return LoginError(f"the kubeconfig's credential plugin {self._name} {what}")


def _cluster_info(cluster: Cluster) -> KubeObject:
    fields = {"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"}
    info = cluster.model_dump(include=fields, by_alias=True, exclude_defaults=True)
    if authority := authority_data(cluster.fields()):
        info["certificate-authority-data"] = authority
    info["config"] = next((each.extension for each in cluster.extensions if each.name == EXTENSION), None)
    return info
