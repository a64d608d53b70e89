"""Renew the token of a kubeconfig's `auth-provider: oidc`, and store it as kubectl does.

The `kubernetes` package makes the request. Its own loader would not verify an issuer that has no CA in the
kubeconfig, and would not store a refresh token that the issuer has replaced.
"""

import asyncio
import fcntl
from base64 import urlsafe_b64decode
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import orjson
import yaml

from lastcall.kube.library import ConfigException, Connection, OpenIDRequestor
from lastcall.kube.login import Credential, Login, LoginError
from lastcall.model.errors import InputError

ISSUER_SECONDS = 30


class Oidc(Login):
    def __init__(self, settings: dict[str, str], kubeconfig: Path, user: str) -> None:
        super().__init__()
        self._settings, self._kubeconfig, self._user = settings, kubeconfig, user

    async def _fetch(self) -> Credential:
        try:
            return _unexpired(self._settings) or await self._renew_in_file()
        except (ConfigException, InputError, aiohttp.ClientError, OSError) as error:
            reason = str(error).removeprefix("oidc: ") or "the issuer did not answer"
        except LookupError, TypeError, ValueError, OverflowError, yaml.YAMLError:
            reason = "its settings, its id-token or the issuer's answer lack a field or are malformed"
        raise LoginError(f"cannot renew the OIDC token of the kubeconfig's user {self._user}: {reason}")

    async def _renew_in_file(self) -> Credential:
        """A refresh token may work only once, so the file is first opened to write, locked and reread."""
        with self._kubeconfig.open("r+b") as file:
            await asyncio.to_thread(fcntl.flock, file, fcntl.LOCK_EX)
            document = yaml.load(file.read(), yaml.CSafeLoader)
            user = {each["name"]: each for each in document["users"]}[self._user]["user"]
            self._settings = settings = user["auth-provider"]["config"]
            if credential := _unexpired(settings):
                return credential
            answer = await _ask_issuer(settings)
            settings["refresh-token"] = answer.get("refresh_token") or settings["refresh-token"]
            settings["id-token"] = answer.get("id_token") or ""
            file.seek(0)
            file.write(yaml.safe_dump(document, sort_keys=False, encoding="utf-8"))
            file.truncate()
        if not settings["id-token"]:
            raise InputError("the issuer's answer has no id_token")
        return _credential(settings["id-token"])


async def _ask_issuer(settings: dict[str, str]) -> dict[str, Any]:
    if not settings.get("refresh-token"):
        raise InputError("it has no refresh-token; log in again")
    issuer = settings["idp-issuer-url"]
    trust = {
        name.removeprefix("idp-"): value for name, value in settings.items() if value and "idp-c" in name
    }
    tls = (await Connection.of({"server": issuer} | trust, {})).tls
    client = quote_plus(settings["client-id"]), quote_plus(settings.get("client-secret") or "")
    async with asyncio.timeout(ISSUER_SECONDS):
        return dict(await OpenIDRequestor(*client, issuer, tls).refresh_token(settings["refresh-token"]))


def _unexpired(settings: dict[str, str]) -> Credential | None:
    credential = _credential(token) if (token := settings.get("id-token")) else None
    return credential if credential and not credential.is_lapsing else None


def _credential(token: str) -> Credential:
    expiry = orjson.loads(urlsafe_b64decode(token.split(".")[1] + "=="))["exp"]
    return Credential(token=token, expiration_timestamp=datetime.fromtimestamp(expiry, UTC))
