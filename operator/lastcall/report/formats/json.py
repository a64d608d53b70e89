"""The result as it is stored."""

from typing import TYPE_CHECKING

from lastcall.report.words import inert_json

if TYPE_CHECKING:
    from lastcall.model.results import Result


def render(result: Result) -> str:
    return inert_json(result.model_dump_json(indent=2)) + "\n"
