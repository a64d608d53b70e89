"""Reads a saved result: the JSON of `-o json`, or a ResilienceDrill."""

import orjson
from pydantic import ValidationError

from lastcall.files.read.documents import Source
from lastcall.files.read.sources import read_source
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.model.errors import EnvironmentFailedError, InputError, describe_invalid
from lastcall.model.results import RESULT_TYPES, Result
from lastcall.model.validation import parse

SCHEMA_VERSION = 1
MAX_ERROR_CHARACTERS = 400


def load_result(name: str) -> Result:
    try:
        source = read_source(name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return read_result(_parse(source), name)


def _parse(source: Source) -> object:
    if source.text.lstrip().startswith("{"):
        try:
            return orjson.loads(source.text)
        except orjson.JSONDecodeError as error:
            raise _no_result(source.name, f"it is not valid JSON: {error}") from error
    objects: list[object] = []
    for document in source.documents():
        try:
            objects += [located.obj for located in document.objects()]
        except UnreadableError as error:
            line = document.first_line + error.line
            raise _no_result(source.name, f"line {line} is not valid YAML: {error}") from error
    return {"kind": "List", "items": objects} if objects else None


def read_result(document: object, source: str) -> Result:
    match document:
        case {"kind": "ResilienceDrill", "status": {"phase": "Finished", "result": dict(result)}}:
            return read_result({"kind": "drill", "schemaVersion": SCHEMA_VERSION} | result, source)
        case {"kind": "ResilienceDrill", "status": {"phase": "Finished", "message": message}}:
            raise EnvironmentFailedError(f"{source}: the drill ended without a result: {message}")
        case {"kind": "ResilienceDrill"}:
            raise EnvironmentFailedError(f"{source}: the drill has not finished")
        case {"kind": "List", "items": [only]}:
            return read_result(only, source)
        case {"kind": "List", "items": [{"kind": "ResilienceDrill"}, *others]}:
            raise InputError(f"{source} holds {len(others) + 1} objects: give one ResilienceDrill")
        case {"version": _, "runs": _}:
            raise _no_result(source, "it is SARIF")
        case {"kind": str(kind), "schemaVersion": version}:
            if version != SCHEMA_VERSION or kind not in RESULT_TYPES:
                raise InputError(
                    f"{source}: a {kind} result of schemaVersion {version} needs a newer lastcall"
                )
            try:
                # A later release may add fields without a new version.
                return parse(RESULT_TYPES[kind], document, extra="ignore")
            except ValidationError as error:
                raise InputError(f"{source}: {describe_invalid(error)[:MAX_ERROR_CHARACTERS]}") from error
    raise _no_result(source)


def _no_result(source: str, why: str = "") -> InputError:
    aside = f" ({why})" if why else ""
    return InputError(f"{source} is not a lastcall result{aside}. Give a file that was saved with -o json")
