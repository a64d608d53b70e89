"""One object of an inventory, and where it was written."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import JOB_KINDS
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.inventory.references import Key

# What an entry is filed under: its key, what it points at, what it selects or the labels of its pods.
type Token = tuple[Any, ...]


class Location(NamedTuple):
    file: str
    line: int | None = None
    text: str | None = None
    """The whole line. It may hold a secret, so a result gets only an excerpt."""


class Origin(Protocol):
    """Where in a file an object was written."""

    @property
    def file(self) -> str: ...

    @property
    def template(self) -> str | None: ...

    @property
    def deployed_by(self) -> str:
        """Its chart, overlay or GitOps object, or else its file."""

    @property
    def written_name(self) -> str:
        """Its name before an overlay added a prefix or a suffix."""

    @property
    def read_only(self) -> str | None:
        """Why `fix` may not change it."""

    def locate(self, path: Path) -> Location:
        """The line of a field, or of the nearest field above it that exists."""


@dataclass(eq=False, slots=True)
class Entry:
    key: Key
    obj: KubeObject
    origin: Origin | None = None
    tokens: tuple[Token, ...] = ()

    @property
    def spec(self) -> KubeObject:
        spec: KubeObject = self.obj["spec"]
        return spec

    @property
    def labels(self) -> dict[str, str]:
        return self.obj["metadata"].get("labels") or {}

    @property
    def annotations(self) -> dict[str, str]:
        return self.obj["metadata"].get("annotations") or {}

    @property
    def pod_labels(self) -> dict[str, str]:
        labels: dict[str, str] = dig(self.pod_template, "metadata", "labels") or {}
        if self.key.kind in JOB_KINDS:
            return dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), self.key.name) | labels
        return labels

    @property
    def pod_spec(self) -> KubeObject:
        return self.pod_template.get("spec") or {}

    @property
    def pod_template(self) -> KubeObject:
        if self.key.kind == "CronJob":
            return dig(self.spec, "jobTemplate", "spec", "template") or {}
        return self.obj["spec"].get("template") or {}

    def __str__(self) -> str:
        return f"{self.key.kind} {self.key.name}"
