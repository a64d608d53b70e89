"""What every type here shares."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from lastcall.model.plain import Plain

KubeObject = dict[str, Any]
Verdict = Literal["pass", "fail", "inconclusive"]


class Model(BaseModel):
    """camelCase on the wire. scripts/generate makes a field's docstring its description in the schemas."""

    model_config = Plain.__pydantic_config__


def parse[Parsed](kind: type[Parsed], data: object) -> Parsed:
    """Validate data as a model or a plain dataclass. Raises pydantic's ValidationError."""
    return TypeAdapter(kind).validate_python(data)


class WorkloadRef(Model):
    model_config = ConfigDict(frozen=True)

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
