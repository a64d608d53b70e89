"""Declaring options: one at a time, or as a dataclass that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import partial, wraps
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup


class _TextUnchecked:
    """Passes text and defaults on as they are. For those too, typer would import pydantic."""

    def __init__(self, param: Any) -> None:
        self._param = param

    def coerce(self, value: Any, **context: Any) -> Any:
        param = self._param
        if value is None or (isinstance(value, str) and value == param.default):
            return value
        kind = param.type_descriptor.validation_annotation
        if kind in (int, float) and value is param.default:
            return kind(value)
        if kind in (str, list[str]):
            return value if kind is str else list(value)
        return type(param).get_runtime_param(param).coerce(value, **context)


def _with_text_unchecked(params: list[Any]) -> list[Any]:
    for param in params:
        vars(param)["get_runtime_param"] = partial(_TextUnchecked, param)
    return params


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_text_unchecked(super().get_params(ctx))


class PlainCommand(TyperCommand):
    """A command whose help shows metavars only. Typer would add Python types, such as `<list[str]>`."""

    def get_params(self, ctx: Any) -> list[Any]:
        params = _with_text_unchecked(super().get_params(ctx))
        for param in params:
            if isinstance(param, TyperArgument) or getattr(param, "is_flag", False):
                vars(param)["display_type_rich"] = lambda ctx: None
        return params

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if isinstance(param, TyperArgument))
        return ["[OPTIONS]", *(str(argument.metavar) for argument in arguments)]


def option(*names: str, metavar: str | None = None, text: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter in its place, since it knows no groups of options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def gather(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in inspect.signature(group).parameters})
        command(**given)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(gather)["__signature__"] = inspect.Signature(by_keyword)
    return gather
