"""What every type here shares."""

from dataclasses import dataclass
from typing import Any, Literal

from lastcall.model.plain import Plain

KubeObject = dict[str, Any]
Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class WorkloadRef(Plain):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
