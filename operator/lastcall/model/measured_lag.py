"""RoutingLag: how long one route was seen to send requests to deleted pods."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lastcall.model.custom_resource import PLAIN_TIME, CustomResource
from lastcall.model.validation import Model

KEPT_OF_EACH = 5
"""Calibrations and drills are counted apart, so that frequent drills do not push out a rare calibration."""


class LagMeasurement(Model):
    by: Literal["calibrate", "drill"]
    """A calibration sees the whole lag. A drill sees only that it lasted until the last drop."""
    measured_at: datetime = Field(json_schema_extra=PLAIN_TIME)
    """When the run began."""
    seconds: float = Field(ge=0, le=3600)
    """The longest time from a pod's deletion to a request that was still sent to it."""
    with_margin: int = Field(ge=1, le=7200)
    """The seconds to allow for it, since it varies and grows on a busy cluster."""


class RoutingLagSpec(Model):
    measurements: list[LagMeasurement] = Field(min_length=1, max_length=2 * KEPT_OF_EACH)
    """The last five calibrations and five drills, the longest first."""

    @classmethod
    def of(cls, measurements: list[LagMeasurement]) -> RoutingLagSpec:
        newest_first = sorted(measurements, key=lambda each: -each.measured_at.timestamp())
        kinds = ([each for each in newest_first if each.by == by] for by in ("calibrate", "drill"))
        kept = (each for same in kinds for each in same[:KEPT_OF_EACH])
        return cls(measurements=sorted(kept, key=lambda each: -each.seconds))


class RoutingLag(CustomResource):
    """What was measured on the route that its name gives. Audits read it, on a cluster or among manifests."""

    kind: Literal["RoutingLag"] = "RoutingLag"
    spec: RoutingLagSpec
    """The measurements. They hold for the workloads of this namespace."""
