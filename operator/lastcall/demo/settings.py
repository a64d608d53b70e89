"""The demo's settings. Each comes from the environment variable of the same name in capitals.

An invalid value ends the service with exit code 2.
"""

import math
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self


class SettingError(ValueError):
    """An environment variable holds a value that cannot be used."""


@dataclass(frozen=True)
class Settings:
    host: str = "0.0.0.0"
    port: int = 8080
    replica_name: str = field(default_factory=socket.gethostname)  # named in every reply
    shutdown_delay_seconds: float = 5  # must cover the routing lag, which `lastcall calibrate` measures
    drain_timeout_seconds: float = 10
    slow_seconds: float = 5  # how long /slow takes
    database_path: str = ""  # SQLite then makes a file in the temp folder that ends with the process
    fault: str = "none"  # see faults.py

    upstream_url: str = ""  # makes this a gateway; it may have a path prefix
    upstream_endpoints_file: str = ""  # `host:port` lines, of which each new connection takes one at random
    upstream_timeout_seconds: float = 4  # for the connect and each read, plus slow_seconds for /slow; 0: none
    retry_attempts: int = 1  # the first try included; POST and PATCH are never retried
    retry_delay_seconds: float = 0.1  # before the first retry
    retry_backoff_factor: float = 2  # multiplies each later delay, up to 10 s
    retry_jitter: bool = True  # wait a random time between zero and the delay
    breaker_max_failures: int = 0  # failed calls in a row, retries included, that open it; 0: no breaker
    breaker_open_seconds: float = 5  # how long calls then fail at once
    breaker_half_open_calls: int = 1  # trial calls; the first to end closes the breaker or opens it again

    def __post_init__(self) -> None:
        if self.port > 65535:
            raise SettingError("PORT must be at most 65535")
        for name in ("retry_attempts", "retry_backoff_factor", "breaker_half_open_calls"):
            if getattr(self, name) < 1:
                raise SettingError(f"{name.upper()} must be at least 1")

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Self:
        values = {}
        for setting in fields(cls):
            name = setting.name.upper()
            if text := env.get(name, "").strip():
                parse, expected = _PARSERS[setting.type]
                try:
                    values[setting.name] = parse(text)
                except (ValueError, KeyError):
                    raise SettingError(f"{name} must be {expected}, not {text!r}") from None
        return cls(**values)


def _not_negative(number: float) -> float:
    if not 0 <= number < math.inf:
        raise ValueError(number)
    return number


_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[object, tuple[Any, str]] = {
    str: (str, "text"),
    int: (lambda text: _not_negative(int(text)), "a whole number, 0 or more"),
    float: (lambda text: _not_negative(float(text)), "a number, 0 or more"),
    bool: (lambda text: _BOOLEANS[text.lower()], "true or false"),
}
