"""Reading and writing types with pydantic. An audit of files needs none of it, and so starts sooner."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from lastcall.model.plain import Plain


class Model(BaseModel):
    """camelCase on the wire. scripts/generate makes a field's docstring its description in the schemas."""

    model_config = Plain.__pydantic_config__


adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
"""Pydantic's view of a model or a plain dataclass."""


def parse[Parsed](kind: type[Parsed], data: object, **options: Any) -> Parsed:
    """Raises pydantic's ValidationError."""
    parsed: Parsed = adapter(kind).validate_python(data, **options)
    return parsed


def dump(value: object, **options: Any) -> dict[str, Any]:
    fields: dict[str, Any] = adapter(type(value)).dump_python(value, **options)
    return fields


def dump_json(value: object, **options: Any) -> str:
    return adapter(type(value)).dump_json(value, **options).decode()
