"""What a drill object may have the operator do. Its author must gain none of the operator's rights."""

from pydantic import ValidationError

from lastcall.drill.stage import Plan
from lastcall.model.base import KubeObject, parse
from lastcall.model.drill_resource import DrillSettings, DrillSpec
from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.installation import Installation
from lastcall.model.options import ClusterOptions, DrillOptions
from lastcall.model.traffic import RequestSpec

OPT_IN = "lastcall.dev/drill"
OUTAGE_OPT_IN = "lastcall.dev/drill-outage"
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
WAY_IN = {"protocol", "service", "port"}
CHOSEN_BY_OBJECTS = {"path", "slow_path", *WAY_IN}
GRPC_HEALTH_CHECK = (None, "/", "/grpc.health.v1.Health/Check")


class RefusedError(InputError):
    """The drill is not allowed."""


def _annotations(workload: KubeObject) -> dict[str, str]:
    return workload["metadata"].get("annotations") or {}


def opted_in(workload: KubeObject) -> bool:
    return _annotations(workload).get(OPT_IN) == "allowed"


def require_opt_in(workload: KubeObject) -> None:
    if not opted_in(workload):
        raise RefusedError(f"the workload has not opted in: it needs the annotation `{OPT_IN}: allowed`")


def require_caps(settings: DrillSettings, installation: Installation) -> None:
    if settings.rate > installation.max_rate:
        raise RefusedError(f"rate is above this installation's cap of {installation.max_rate}")
    if (settings.timeout_seconds or 0) > installation.max_seconds:
        raise RefusedError(f"timeoutSeconds is above this installation's cap of {installation.max_seconds}")


class Permit:
    """A drill's settings, as far as the installation and the workload (None for the demo) allow."""

    def __init__(self, spec: DrillSpec, installation: Installation, workload: KubeObject | None) -> None:
        require_caps(spec, installation)
        if workload:
            require_opt_in(workload)
        self._annotations = _annotations(workload) if workload else {}
        named = {
            field: value
            for suffix, field in REQUEST_ANNOTATIONS.items()
            if (value := self._annotations.get(f"{OPT_IN}-{suffix}"))
        }
        privileged = _is_privileged(named)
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
            request = parse(RequestSpec, fields)
        except ValidationError as error:
            raise RefusedError(f"the workload's {OPT_IN}-* annotations: {describe_invalid(error)}") from error
        self.options = DrillOptions(
            request=request,
            rate=spec.rate,
            max_dropped=spec.max_dropped,
            max_seconds=spec.timeout_seconds or installation.max_seconds,
        )
        self._require_no_chosen_method(request)

    async def confirm(self, plan: Plan) -> None:
        """Once the stage has looked at the workload and its Service, and before it sends anything."""
        self._require_no_chosen_method(plan.request)
        if plan.certain_outage and self._annotations.get(OUTAGE_OPT_IN) != "allowed":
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
                    "a gRPC method other than the health check is named on the workload, "
                    f"in the annotations {OPT_IN}-path and {OPT_IN}-protocol"
                )


def _is_privileged(named: dict[str, str]) -> bool:
    """Whether the workload lends credentials or a write. Then it alone says where they go."""
    writes = named.get("method", "GET") not in ("GET", "HEAD") or "body_base64" in named
    calls = named.get("protocol") == "grpc" and named.get("path") not in GRPC_HEALTH_CHECK
    if not (writes or calls or "headers_secret" in named):
        return False
    if "path" not in named:
        raise RefusedError(
            f"a workload that names a method, a body or a Secret must name its {OPT_IN}-path too"
        )
    return True
