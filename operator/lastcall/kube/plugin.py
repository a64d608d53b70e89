"""Run a kubeconfig's credential plugin as kubectl does.

The client library hides what a plugin says to the user, and goes on without credentials when it fails.
"""

import asyncio
import os
import time
from pathlib import Path

import orjson
from pydantic import AwareDatetime, ValidationError

from lastcall.model.base import KubeObject, Model
from lastcall.model.errors import EnvironmentFailedError

RENEW_SECONDS = 10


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
    def __init__(self, settings: KubeObject, kubeconfig: Path) -> None:
        """`settings` is the `exec` of a user in that kubeconfig."""
        self._name = settings["command"]
        program = kubeconfig.absolute().parent / self._name if "/" in self._name else self._name
        self._command = [program, *(settings.get("args") or ())]
        self._install_hint = settings.get("installHint") or ""
        self._interactive = os.isatty(0) and settings.get("interactiveMode") != "Never"
        spec = {"interactive": self._interactive}
        request = {"apiVersion": settings["apiVersion"], "kind": "ExecCredential", "spec": spec}
        self._variables = {each["name"]: each["value"] for each in settings.get("env") or ()}
        self._variables["KUBERNETES_EXEC_INFO"] = orjson.dumps(request).decode()
        self._credential: Credential | None = None
        self._running = asyncio.Lock()

    async def credential(self) -> Credential:
        """A token, such as EKS's of 15 minutes, can lapse during a drill. Many calls share one renewal."""
        async with self._running:
            if self._credential is None or self._credential.is_lapsing:
                self._credential = self._parse(await self._run())
            return self._credential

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
