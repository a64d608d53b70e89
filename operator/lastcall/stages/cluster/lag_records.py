"""Keep the lags that a run has measured, as RoutingLag objects."""

from pydantic import ValidationError

from lastcall.drill.cause import sleep_for
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import ROUTING_LAGS
from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.errors import describe_invalid
from lastcall.model.lag_routes import lag_name
from lastcall.model.measured_lag import LagMeasurement, RoutingLagSpec


def with_measurements(result: DrillResult, known: list[KubeObject]) -> dict[str, KubeObject]:
    """The RoutingLags that the result makes or changes, by name. `known` are those that exist."""
    earlier = {each["metadata"]["name"]: each for each in known}
    changed = {}
    for route, seconds in result.measured_lags.items():
        name = lag_name(route)
        new = LagMeasurement(
            by="drill" if result.routing_lag_seconds is None else "calibrate",
            measured_at=result.started_at.replace(microsecond=0),
            seconds=seconds,
            with_margin=sleep_for(seconds),
        )
        old = RoutingLagSpec.model_validate(earlier[name]["spec"]).measurements if name in earlier else []
        spec = RoutingLagSpec.of([new, *old]).model_dump(mode="json")
        changed[name] = ROUTING_LAGS.type_fields | {"metadata": {"name": name}, "spec": spec}
    return changed


async def keep_lags(kube: Kube, result: DrillResult) -> None:
    """Store them in the result's namespace, if it has the CRD and we have the right, and note that in it."""
    namespace = result.target.namespace
    try:
        if not result.measured_lags or not await kube.may("patch", ROUTING_LAGS, namespace, "", ""):
            return
        changed = with_measurements(result, await kube.items(ROUTING_LAGS, namespace))
        for each in changed.values():
            await kube.apply(ROUTING_LAGS, namespace, each)
    except ValidationError as error:
        result.notes.append(f"The measured lag could not be kept: {describe_invalid(error)}.")
        return
    except ApiError as error:
        if error.status != 404:
            result.notes.append(f"The measured lag could not be kept: {error}.")
        return
    result.notes.append(f"Audits of this namespace will use the lag kept in RoutingLag {', '.join(changed)}.")
