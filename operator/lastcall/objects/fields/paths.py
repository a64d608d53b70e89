"""Paths into objects, and the values that they hold."""

import re
from functools import lru_cache
from math import ceil, floor
from typing import Any

type Path = tuple[str | int, ...]

_SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d{1,12}(?:\.\d{0,12})?|\.\d{1,12})"
_BARE_NUMBER = re.compile(_NUMBER)
_PART = re.compile(rf"({_NUMBER})(ns|us|ms|s|m|h|d)")
_ISO_DURATION = re.compile(r"pt(?=\d)")


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path, or None."""
    try:
        for step in path:
            value = value[step]
    except KeyError, IndexError, TypeError:
        return None
    return value


@lru_cache(maxsize=256)
def dotted(path: Path) -> str:
    return "".join(map(_step_text, path)).removeprefix(".")


def _step_text(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f'["{step}"]' if "." in step else f".{step}"


def number(value: object) -> float | None:
    text = str(value).strip()
    return float(text) if _BARE_NUMBER.fullmatch(text) else None


def duration(value: object, bare_unit: float = 1) -> float | None:
    """Seconds from `1m30s`, `PT90S` or a bare number of `bare_unit` seconds."""
    if (bare := number(value)) is not None:
        return bare * bare_unit
    text = _ISO_DURATION.sub("", str(value).strip().lower(), count=1)
    if not text or _PART.sub("", text):
        return None
    return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in _PART.findall(text))


def milliseconds(value: object) -> float | None:
    """Seconds from a duration in which a bare number counts milliseconds."""
    return duration(value, 0.001)


def scaled(value: int | str, total: int, *, round_up: bool) -> int:
    """A count, or a percentage of `total` rounded as the controllers do."""
    if isinstance(value, int):
        return value
    share = int(value.removesuffix("%")) * total / 100
    return ceil(share) if round_up else floor(share)
