"""What Flux's and Argo CD's objects have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lastcall.files.read.documents import Located
from lastcall.files.read.written import Written
from lastcall.files.render.kustomizations import joined
from lastcall.files.render.layers import Built
from lastcall.files.render.repository import Repository
from lastcall.files.render.targets import Target
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import mapped


@dataclass
class Deployer:
    """A Flux Kustomization or HelmRelease, or an Argo CD Application, and what it was found to deploy."""

    written: Written
    root: str
    """The file or overlay from which it was reached, which usually stands for a cluster."""
    neighbours: Sequence[Written]
    repository: Repository
    top: Path | None = None
    """The repository's root, once a path of this deployer, or of one that deploys it, has shown it."""
    targets: list[Target] = field(default_factory=list)
    gaps: list[tuple[str, str]] = field(default_factory=list)
    """What cannot be checked: a word for the reason, and a message."""
    may_change: list[Path] = field(default_factory=list)
    """Folders of this repository that it may deploy with changes that cannot be seen."""
    generated: dict[str, Any] | None = None
    """The Application that stands in for `written`, an ApplicationSet."""

    def __str__(self) -> str:
        return f"{self.written.obj.get('kind')} {self.name}"

    @property
    def name(self) -> str:
        return str(dig(self.generated or self.written.obj, "metadata", "name"))

    @property
    def spec(self) -> dict[str, Any]:
        return mapped(self.generated or self.written.obj, "spec")

    @property
    def located(self) -> Located | None:
        """As it stands in its file, unless that is a template."""
        written = None if self.generated else self.written
        return (
            written.home if isinstance(written, Built) else written if isinstance(written, Located) else None
        )

    def leave_out(self, reason: str, message: str) -> None:
        self.gaps.append((reason, message))

    def leave_out_chart(self, name: object) -> None:
        self.leave_out("remote-chart", f"its chart {name} is not in this repository; audit it with --cluster")

    def find(self, kind: str, name: object) -> Any:
        found = self.repository.find(kind, name, self.written, self.neighbours)
        return found.obj if found else None

    def folder(self, path: object, url: object, *, changes: bool) -> tuple[Path, Path] | None:
        """The repository's root and the folder at `path`, if the source at `url` is this repository."""
        path = str(path or ".")
        root = self.repository.root_for(path, self.written.file, self.top)
        is_this = self.repository.is_this(url)
        # Every repository has a root, so that path alone proves nothing.
        if root and (is_this or (is_this is None and joined(root, path.lstrip("/")) != root)):
            self.top = root
            return root, joined(root, path.lstrip("/"))
        if root and changes and (is_this is None or joined(root, path.lstrip("/")) != root):
            self.may_change.append(joined(root, path.lstrip("/")))
        self.leave_out("remote-path", f"its path {path} is not in this repository")
        return None

    def target_fields(self, folder: Path, namespace: object) -> dict[str, Any]:
        return {
            "name": f"{self.root}#{self.name}",
            "place": self.written.locate(()),
            "folder": folder,
            "namespace": str(namespace) if namespace else None,
            "gitops": True,
        }


def picked(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names if settings.get(name)}
