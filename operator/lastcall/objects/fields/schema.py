"""Cut a value down to a declared shape, so that rules meet neither nulls nor wrong types.

A shape is a dict (these keys), a one-item list (any number of these), a type, or a function.
"""

import re
import sys
from collections.abc import Callable
from typing import Any

from lastcall.model.errors import InputError
from lastcall.objects.fields.paths import Path, dotted

type Cutter = Callable[[Any], Any]

_TYPE_NAMES = {str: "a string (quote it)", int: "a whole number", bool: "true or false"}


class MalformedError(InputError):
    """A field has a type that the API server would refuse."""

    def __init__(self, expected: str, *path: str | int) -> None:
        self.expected = expected
        self.path: Path = path

    def under(self, step: str | int) -> MalformedError:
        self.path = (step, *self.path)
        return self

    def __str__(self) -> str:
        return f"{dotted(self.path)} must be {self.expected}"


def cutter(shape: Any) -> Cutter:
    if isinstance(shape, dict):
        return _record({key: cutter(inner) for key, inner in shape.items()})
    if isinstance(shape, list):
        return _sequence(
            cutter(shape[0]), "" if isinstance(shape[0], type) or shape[0] is number_or_text else {}
        )
    if isinstance(shape, type):
        return _scalar(shape)
    function: Cutter = shape
    return function


def _scalar(wanted: Any) -> Cutter:
    def cut(value: Any) -> Any:
        if type(value) is not wanted or (wanted is int and abs(value) >= 2**63):
            raise MalformedError(_TYPE_NAMES[wanted])
        return value

    return cut


def _record(cutters: dict[str, Cutter]) -> Cutter:
    def cut(value: Any) -> Any:
        if not isinstance(value, dict):
            raise MalformedError("a mapping")
        kept = {}
        for key, inner in value.items():
            if inner is not None and (cut_field := cutters.get(key)):
                try:
                    kept[key] = cut_field(inner)
                except MalformedError as error:
                    raise error.under(key) from None
        return kept

    return cut


def _sequence(cut_item: Cutter, empty: Any) -> Cutter:
    def cut(value: Any) -> Any:
        if not isinstance(value, list):
            raise MalformedError("a list")
        kept: list[Any] = []
        try:
            for item in value:
                kept.append(cut_item(empty if item is None else item))
        except MalformedError as error:
            raise error.under(len(kept)) from None
        return kept

    return cut


def strings(
    keep: Callable[[str], object] = bool, shorten: Callable[[str, str], str] = lambda _, text: text
) -> Cutter:
    """A map of strings, such as labels."""

    def cut(value: Any) -> Any:
        if not isinstance(value, dict):
            raise MalformedError("a mapping")
        kept = {}
        for key, text in value.items():
            if keep(key):
                if not isinstance(text, str | None):
                    raise MalformedError(_TYPE_NAMES[str], key)
                kept[sys.intern(key)] = shorten(key, text or "")
        return kept

    return cut


def keys(keep: Callable[[str], bool]) -> Cutter:
    """A map whose values do not matter."""

    def cut(value: Any) -> Any:
        if not isinstance(value, dict):
            raise MalformedError("a mapping")
        return dict.fromkeys(filter(keep, value), "")

    return cut


def number_or_text(value: Any) -> Any:
    if type(value) not in (int, float, str):
        raise MalformedError("a number or a string")
    return value


def port_number_or_name(value: Any) -> Any:
    """A quoted number would be a name, and a name must have a letter."""
    if type(value) not in (int, str) or (isinstance(value, str) and value.isdecimal()):
        raise MalformedError("a number without quotes, or a port's name")
    return value


def count_or_percent(value: Any) -> Any:
    if not re.fullmatch(r"\d{1,9}%" if isinstance(value, str) else r"\d{1,10}", str(value)):
        raise MalformedError("a whole number or a percentage")
    return value
