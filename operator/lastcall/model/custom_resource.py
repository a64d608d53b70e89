"""What our custom resources share."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from lastcall.model.plain import server_checks
from lastcall.model.validation import Model

GROUP = "lastcall.dev"
VERSION = "v1alpha1"

ConditionStatus = Literal["True", "False", "Unknown"]

_LABEL_WORD = "[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?"
LabelKey = Annotated[str, Field(max_length=317, pattern=f"^([-.a-z0-9]+/)?{_LABEL_WORD}$")]
LabelValue = Annotated[str, Field(max_length=63, pattern=f"^({_LABEL_WORD})?$")]


# For `format: date-time` alone, the API server takes times that Python cannot read, and even a list.
PLAIN_TIME = server_checks(("self > timestamp('2000-01-01T00:00:00Z')", "must be a time")) | {
    "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-][01]\d:[0-5]\d)$"
}


class Metadata(Model):
    model_config = ConfigDict(extra="ignore")

    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0


class LocalWorkload(Model):
    kind: Literal["Deployment", "StatefulSet", "DaemonSet", "Rollout"] = "Deployment"
    """The workload's kind."""
    name: str = Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")
    """The workload's name, in this namespace."""


VALUES_FIT = "In and NotIn need values; Exists and DoesNotExist take none"


class LabelRequirement(Model):
    model_config = ConfigDict(
        json_schema_extra=server_checks(
            ("(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)", VALUES_FIT)
        )
    )

    key: LabelKey
    """The label's name."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to `values`."""
    values: list[LabelValue] = Field(default_factory=list, max_length=256)
    """The values for In and NotIn."""

    @model_validator(mode="after")
    def _values_fit_the_operator(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError(VALUES_FIT)
        return self


class LabelSelector(Model):
    match_labels: dict[str, LabelValue] = Field(default_factory=dict, max_length=64)
    """Labels that must all be present with these values."""
    match_expressions: list[LabelRequirement] = Field(default_factory=list, max_length=64)
    """Requirements that must all hold."""


class Condition(Model):
    type: str
    """What the condition is about."""
    status: ConditionStatus
    """Whether it holds."""
    reason: str
    """Why, in one word for programs."""
    message: str = ""
    """Why, for people."""
    observed_generation: int | None = None
    """The generation that the condition describes."""
    last_transition_time: datetime | None = None
    """When `status` last changed."""


class Status(Model):
    observed_generation: int = -1
    """The generation that this status describes; -1 until the operator has seen the object."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """The object's state, as kstatus and `kubectl wait` read it."""


class CustomResource(Model):
    api_version: Literal["lastcall.dev/v1alpha1"] = "lastcall.dev/v1alpha1"
    metadata: Metadata = Field(default_factory=Metadata)
