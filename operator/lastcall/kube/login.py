"""A credential that runs out, and is fetched again when it does."""

import asyncio
import time
from abc import ABC, abstractmethod
from pathlib import Path

from pydantic import AwareDatetime

from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.validation import Model

RENEW_SECONDS = 10


class LoginError(EnvironmentFailedError):
    """No credential could be had."""


class Credential(Model):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None

    @property
    def is_lapsing(self) -> bool:
        expiry = self.expiration_timestamp
        return expiry is not None and expiry.timestamp() - time.time() < RENEW_SECONDS


class Login(ABC):
    def __init__(self) -> None:
        self._credential: Credential | None = None
        self._fetching = asyncio.Lock()

    async def credential(self) -> Credential:
        """A token, such as EKS's of 15 minutes, can lapse during a drill. Many calls share one renewal."""
        async with self._fetching:
            if self._credential is None or self._credential.is_lapsing:
                self._credential = await self._fetch()
            return self._credential

    def discard(self, refused: Credential) -> None:
        """Forget a credential that the server refused, so that the next call fetches another."""
        if self._credential is refused:
            self._credential = None

    @abstractmethod
    async def _fetch(self) -> Credential: ...


class TokenFile(Login):
    """Read for each call, because its owner replaces it. The `kubernetes` package reads it once."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file

    async def credential(self) -> Credential:
        return await self._fetch()

    async def _fetch(self) -> Credential:
        return Credential(token=self._file.read_text().strip())
