"""Fills in a drill's settings from the workload's annotations."""

from dataclasses import replace

from lastcall.drill.stage import Plan
from lastcall.model.base import KubeObject
from lastcall.model.options import ClusterOptions, RunnerSettings
from lastcall.objects.drill_annotations import (
    OPT_IN,
    REQUEST_ANNOTATIONS,
    not_overridden,
    parse_request,
    request_annotations,
)


def follow_annotations(
    workload: KubeObject, plan: Plan, options: ClusterOptions, runner: RunnerSettings
) -> tuple[Plan, ClusterOptions, RunnerSettings]:
    """What the user gave goes first. Nothing changes where `options.given` is None."""
    if options.given is None or not (fields := not_overridden(request_annotations(workload), options.given)):
        return plan, options, runner
    names = ", ".join(f"{OPT_IN}-{name}" for name, field in REQUEST_ANNOTATIONS.items() if field in fields)
    plan = replace(plan, request=parse_request(vars(plan.request) | fields))
    return (
        plan.with_note(f"The requests follow the workload's annotations: {names}."),
        options.model_copy(update={name: fields[name] for name in ("service", "port") if name in fields}),
        runner.model_copy(update={"headers_secret": fields.get("headers_secret", runner.headers_secret)}),
    )
