"""Turns results into reports: a view for each kind of result, and a renderer for each format."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lastcall.model.results import Result

FORMATS = tuple(sorted(path.stem for path in Path(__file__).with_name("formats").glob("[a-z]*.py")))


def renderer(format_name: str) -> ModuleType:
    """Import a format's module. A run loads only the libraries of the formats that it writes."""
    return import_module(f"{__name__}.formats.{format_name}")


def render_several(format_name: str, results: Sequence[Result]) -> str:
    """One document for all results, as `markdown`, `sarif`, `junit` or `github`."""
    document: str = renderer(format_name).render_several(results)
    return document
