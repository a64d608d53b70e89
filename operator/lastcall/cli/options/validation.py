"""Options as a model, or an error that names the flag."""

from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from lastcall.model.errors import InputError
from lastcall.model.validation import parse

FLAGS = {
    "started": "job-started",
    "done": "job-done",
    "wait_seconds": "job-wait",
    "baseline_seconds": "baseline",
    "skip_routes": "skip-route",
}
FORMS = {
    "method": "an HTTP method, such as POST",
    "path": "a path that begins with /",
    "slow_path": "a path that begins with /",
    "readiness": "tcp, none or a path that begins with /",
    "skip_routes": "ingress/NAME, httproute/NAME, grpcroute/NAME or service/NAME, or the kind alone for all",
    "server_name": "a host name",
}
"""In place of a field's pattern."""


def validated[Parsed](model: type[Parsed], **given: object) -> Parsed:
    """Options that were not given keep the model's defaults."""
    try:
        return parse(model, {name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        names = [to_snake(str(name)) for name in problem["loc"][:1]]
        flags = [f"--{FLAGS.get(name, name).replace('_', '-')}" for name in names]
        words = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if problem["type"] == "string_pattern_mismatch" and names[0] in FORMS:
            words = f"must be {FORMS[names[0]]}"
        raise InputError(": ".join([*flags, words])) from None
