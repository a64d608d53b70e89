"""Lets pydantic validate plain dataclasses, without importing it.

The load runner runs on a stock Python image, so the types that it uses cannot be pydantic models.
"""

import re
from typing import Any


def _camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


class Plain:
    """Base of the dataclasses that the runner uses. Pydantic treats them like any `Model`."""

    __pydantic_config__: Any = {  # noqa: RUF012
        "alias_generator": _camel_case,
        "validate_by_name": True,
        "serialize_by_alias": True,
        "extra": "forbid",
        "allow_inf_nan": False,
        "hide_input_in_errors": True,
        "defer_build": True,
    }


class Limits:
    """Pydantic's constraints (`ge`, `pattern`, `min_length`, ...) for use in `Annotated`."""

    def __init__(self, **limits: object) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self._limits
