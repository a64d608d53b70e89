"""The user's Docker credentials for a registry."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from lastcall.objects.fields.paths import dig

DOCKER_HUB = "registry-1.docker.io"
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_HELPER_SECONDS = 20


class RegistryError(Exception):
    """Why an image's configuration could not be read. It holds nothing that the registry or a helper said."""


class Credentials(NamedTuple):
    user: str
    secret: str

    @property
    def is_refresh_token(self) -> bool:
        return self.user == "<token>"


def credentials_for(host: str) -> Credentials | None:
    """As Docker chooses them: from the host's helper, else the default helper, else config.json itself."""
    path = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    key = _DOCKER_HUB_KEY if host == DOCKER_HUB else host
    try:
        config = json.loads(path.read_bytes()) if path.exists() else {}
        if helper := dig(config, "credHelpers", key) or dig(config, "credsStore"):
            return _from_helper(str(helper), key)
        entries = (entry for name, entry in (dig(config, "auths") or {}).items() if _host(name) == _host(key))
        return _from_entry(next(entries, {}))
    except OSError, ValueError, AttributeError, TypeError:
        raise RegistryError(f"{path} cannot be read") from None


def _host(name: str) -> str:
    return re.sub(r"^https?://|/.*", "", name).removeprefix("index.")


def _from_entry(entry: Any) -> Credentials | None:
    if token := entry.get("identitytoken"):
        return Credentials("<token>", str(token))
    if entry.get("auth"):
        user, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
        return Credentials(user, password)
    return Credentials(str(entry["username"]), str(entry.get("password"))) if "username" in entry else None


def _from_helper(helper: str, key: str) -> Credentials | None:
    program = f"docker-credential-{helper}"
    try:
        done = subprocess.run(
            [program, "get"], input=key.encode(), capture_output=True, timeout=_HELPER_SECONDS
        )
        # It also fails for a registry that it has nothing for, whose image may be public.
        answer = None if done.returncode else json.loads(done.stdout)
    except OSError, ValueError, subprocess.TimeoutExpired:
        raise RegistryError(f"{program} gave no credentials") from None
    return (
        Credentials(str(dig(answer, "Username")), str(dig(answer, "Secret")))
        if dig(answer, "Secret")
        else None
    )
