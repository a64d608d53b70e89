"""What a drill object may have the operator do. Its author must gain none of the operator's rights."""

from typing import Literal

from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.kube.resources import DEPLOYMENTS, JOBS, PODS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.drill_resource import DrillSettings, DrillSpec
from lastcall.model.errors import InputError
from lastcall.model.installation import Installation
from lastcall.model.jobs import JobOptions
from lastcall.model.options import ClusterOptions, DrillOptions
from lastcall.model.traffic import RequestSpec
from lastcall.objects.drill_annotations import (
    GRPC_HEALTH_CHECK,
    OPT_IN,
    is_privileged,
    parse_request,
    request_annotations,
    require_path,
    with_job_annotations,
)

Mode = Literal["live", "copy", "deploy"]
"""Whether a drill stops the workload's pods, those of a copy, or none. Each has its own opt-in and role."""
OPT_INS: dict[Mode, str] = {"live": OPT_IN, "copy": f"{OPT_IN}-copy", "deploy": f"{OPT_IN}-deploys"}
ROLES: dict[Mode, tuple[str, str, str, Resource]] = {
    "live": ("drills", "driller", "patch", DEPLOYMENTS),
    "copy": ("drills of copies", "copy-driller", "create", DEPLOYMENTS),
    "deploy": ("measured deploys", "deploy-watcher", "create", JOBS),
}
OUTAGE_OPT_IN = "lastcall.dev/drill-outage"
LOGS_OPT_IN = f"{OPT_IN}-logs"
WAY_IN = {"protocol", "service", "port"}
CHOSEN_BY_OBJECTS = {"path", "slow_path", *WAY_IN}


class RefusedError(InputError):
    """The drill is not allowed."""


def _annotations(workload: KubeObject) -> dict[str, str]:
    return workload["metadata"].get("annotations") or {}


def mode_of(spec: KubeObject) -> Mode:
    """Of a drill's spec, or of a profile's drill settings."""
    return "deploy" if spec.get("disruption") == "deploy" else "copy" if spec.get("copy") else "live"


def opted_in(workload: KubeObject, mode: Mode) -> bool:
    return _annotations(workload).get(OPT_INS[mode]) == "allowed"


def require_opt_in(workload: KubeObject, mode: Mode) -> None:
    if not opted_in(workload, mode):
        raise RefusedError(
            f"the workload has not opted in: it needs the annotation `{OPT_INS[mode]}: allowed`"
        )


async def require_role(kube: Kube, workload: KubeObject, mode: Mode, installation: Installation) -> None:
    """Asked by one right that the role has. The stage then asks for all that it will use."""
    what, role, verb, resource = ROLES[mode]
    namespace = workload["metadata"]["namespace"]
    # A worker's deploys need no runner, so the right to read its logs is enough.
    if mode == "deploy" and _shows_logs(workload) and await kube.may("get", PODS, namespace, "", "log"):
        return
    if not await kube.may(verb, resource, namespace, "", ""):
        raise RefusedError(
            f"{what} are off in this namespace: an administrator must bind the role "
            f"{installation.name}-{role} here to the operator's service account"
        )


def require_caps(settings: DrillSettings, installation: Installation) -> None:
    if settings.of_copy and settings.disruption != "restart":
        raise RefusedError(
            f"a copy is always restarted, so copy cannot be used with disruption: {settings.disruption}"
        )
    if settings.rate > installation.max_rate:
        raise RefusedError(f"rate is above this installation's cap of {installation.max_rate}")
    if (settings.timeout_seconds or 0) > installation.max_seconds:
        raise RefusedError(f"timeoutSeconds is above this installation's cap of {installation.max_seconds}")


def _shows_logs(workload: KubeObject) -> bool:
    return _annotations(workload).get(LOGS_OPT_IN) == "allowed"


def _job_options(workload: KubeObject | None) -> JobOptions:
    """Only the workload names patterns, since counts of what matches tell something of its log."""
    if workload and _shows_logs(workload):
        return with_job_annotations(JobOptions(), workload)
    return JobOptions(read_logs=False)


class Permit:
    """A drill's settings, as far as the installation and the workload (None for the demo) allow."""

    def __init__(self, spec: DrillSpec, installation: Installation, workload: KubeObject | None) -> None:
        require_caps(spec, installation)
        self.mode = mode_of(spec.model_dump())
        if workload:
            require_opt_in(workload, self.mode)
        self._annotations = _annotations(workload) if workload else {}
        named = request_annotations(workload) if workload else {}
        # With a Secret or a write, the workload alone says where the requests go.
        privileged = is_privileged(named)
        self._chosen = {
            field: value
            for field in CHOSEN_BY_OBJECTS - named.keys()
            if (value := getattr(spec, field)) and not privileged
        }
        fields = self._chosen | named
        self.headers_secret: str | None = fields.pop("headers_secret", None)
        self.cluster = ClusterOptions(
            service=fields.pop("service", None), port=fields.pop("port", None), disruption=spec.disruption
        )
        try:
            require_path(named)
            request = parse_request(fields)
            jobs = _job_options(workload)
        except InputError as error:
            raise RefusedError(str(error)) from error
        self.options = DrillOptions(
            request=request,
            rate=spec.rate,
            max_dropped=spec.max_dropped,
            jobs=jobs,
            max_seconds=spec.timeout_seconds or installation.max_seconds,
            # To stop measuring would not stop the deploy, and would hide a part of its cost.
            keep_going=self.mode == "deploy",
        )
        self._require_no_chosen_method(request)

    async def confirm(self, plan: Plan) -> None:
        """Once the stage has looked at the workload and its Service, and before it sends anything."""
        self._require_no_chosen_method(plan.request)
        if plan.certain_outage and self.mode == "live" and self._annotations.get(OUTAGE_OPT_IN) != "allowed":
            raise RefusedError(
                f"the drill is sure to cause an outage ({plan.certain_outage.rstrip('.')}); "
                f"the workload must allow that with the annotation `{OUTAGE_OPT_IN}: allowed`"
            )

    def _require_no_chosen_method(self, request: RequestSpec) -> None:
        """A gRPC path is a method, which can write. Nor may an object turn a path for GET into one."""
        if request.protocol != "grpc":
            return
        for field in ("path", "slow_path"):
            if getattr(request, field) not in GRPC_HEALTH_CHECK and self._chosen.keys() & {field, *WAY_IN}:
                raise RefusedError(
                    "a gRPC method other than the health check must be set on the workload, "
                    f"in the annotations {OPT_IN}-path and {OPT_IN}-protocol"
                )
