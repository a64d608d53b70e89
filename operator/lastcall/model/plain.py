"""Lets pydantic validate plain dataclasses, without importing it.

The load runner runs on a stock Python image, which lacks pydantic. An audit would take a third of its start
to import it, and makes thousands of objects from values that it has already checked.
"""

import re
from typing import Any


def _camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


class Plain:
    """Base of dataclasses that pydantic treats like any `Model`."""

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


def server_checks(*checks: tuple[str, str]) -> dict[str, Any]:
    """CEL rules, each with its message, by which the API server refuses what a validator here refuses."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}
