"""The result as it is stored."""

from typing import TYPE_CHECKING

from pydantic_core import PydanticSerializationError

from lastcall.model.errors import InputError
from lastcall.model.validation import dump_json
from lastcall.report.words import inert_json

if TYPE_CHECKING:
    from lastcall.model.results import Result


def render(result: Result) -> str:
    try:
        return inert_json(dump_json(result, indent=2)) + "\n"
    except PydanticSerializationError as error:
        raise InputError("JSON cannot hold a file name or an argument that is not UTF-8") from error
