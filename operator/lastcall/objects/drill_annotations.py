"""The `lastcall.dev/drill-*` annotations, with which a workload says how it is to be drilled."""

from collections.abc import Mapping

from pydantic import ValidationError

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.jobs import JobOptions
from lastcall.model.traffic import RequestSpec
from lastcall.model.validation import parse
from lastcall.objects.fields.paths import dig

OPT_IN = "lastcall.dev/drill"
# Each is the annotation lastcall.dev/drill-NAME, and sets this field.
REQUEST_ANNOTATIONS = {
    "path": "path",
    "slow-path": "slow_path",
    "method": "method",
    "body-base64": "body_base64",
    "protocol": "protocol",
    "service": "service",
    "port": "port",
    "headers-secret": "headers_secret",
}
JOB_ANNOTATIONS = {
    "job-started": "started",
    "job-done": "done",
    "allow-repeats": "allow_repeats",
    "job-wait": "wait_seconds",
}
ENQUEUE = f"{OPT_IN}-enqueue"
"""Only `lastcall ci` reads it, and runs it in the workload's own pod."""
GRPC_HEALTH_CHECK = (None, "/", "/grpc.health.v1.Health/Check")


def is_skipped(workload: KubeObject) -> bool:
    return bool(dig(workload, "metadata", "annotations", OPT_IN) == "skip")


def holds_no_jobs(workload: KubeObject) -> bool:
    return bool(dig(workload, "metadata", "annotations", f"{OPT_IN}-no-jobs") == "true")


def request_annotations(workload: KubeObject) -> dict[str, str]:
    """By the field that each sets."""
    annotations = workload["metadata"].get("annotations") or {}
    return {
        field: value
        for suffix, field in REQUEST_ANNOTATIONS.items()
        if (value := annotations.get(f"{OPT_IN}-{suffix}"))
    }


def is_privileged(named: Mapping[str, str]) -> bool:
    """Whether the annotations ask for a write or lend credentials. Those hold only for the path they name."""
    writes = named.get("method", "GET") not in ("GET", "HEAD") or "body_base64" in named
    calls = named.get("protocol") == "grpc" and named.get("path") not in GRPC_HEALTH_CHECK
    return writes or calls or "headers_secret" in named


def require_path(named: Mapping[str, str]) -> None:
    if is_privileged(named) and "path" not in named:
        raise InputError(
            f"a workload that names a method, a body or a Secret must name its {OPT_IN}-path too"
        )


def not_overridden(named: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """The annotations that still apply when a user has `given` some of these fields."""
    changed = {field for field, value in given.items() if named.get(field) != value}
    left_out = set(given)
    if "service" in changed and "service" in named:
        left_out.add("port")
    # A write or a Secret must not follow the load to a place for which it was not meant.
    if changed & {"path", "slow_path", "service", "port", "url"}:
        left_out |= {"method", "body_base64", "headers_secret"}
    else:
        require_path(named)
    return {field: value for field, value in named.items() if field not in left_out}


def parse_request(fields: Mapping[str, object]) -> RequestSpec:
    """The request that these fields describe. Those that say where it goes are passed over."""
    own = {name: value for name, value in fields.items() if name not in ("service", "port", "headers_secret")}
    try:
        return parse(RequestSpec, own)
    except ValidationError as error:
        raise InputError(f"the workload's {OPT_IN}-* annotations: {describe_invalid(error)}") from error


def with_job_annotations(given: JobOptions, workload: KubeObject) -> JobOptions:
    """What the user gave goes first. The two patterns go together."""
    annotations = workload["metadata"].get("annotations") or {}
    named = {
        field: value
        for suffix, field in JOB_ANNOTATIONS.items()
        if (value := annotations.get(f"{OPT_IN}-{suffix}")) and not (given.done and field == "started")
    }
    try:
        return parse(JobOptions, named | given.model_dump(exclude_defaults=True, by_alias=False))
    except ValidationError as error:
        raise InputError(f"the workload's {OPT_IN}-* annotations: {describe_invalid(error)}") from error
