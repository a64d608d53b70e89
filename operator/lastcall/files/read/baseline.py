"""The findings of an earlier audit, from a file."""

from pydantic import ValidationError

from lastcall.files.read.sources import read_source
from lastcall.model.audit import AuditResult
from lastcall.model.errors import InputError
from lastcall.model.validation import adapter


def load_baseline(name: str) -> AuditResult:
    try:
        # A later release may add fields without a new version.
        baseline: AuditResult = adapter(AuditResult).validate_json(read_source(name).text, extra="ignore")
        return baseline
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except ValidationError as error:
        raise InputError(
            f"{name} is no baseline. A baseline is an earlier audit's JSON: "
            "write one with `lastcall audit PATH -o json=baseline.json`"
        ) from error
