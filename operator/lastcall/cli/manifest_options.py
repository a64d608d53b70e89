"""What `audit` and `fix` share."""

import gc
import re
from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.model.errors import InputError
from lastcall.objects.inventory import Entry, Inventory, Key

if TYPE_CHECKING:
    from lastcall.audit.profiles import ProfilePolicy

NO_WORKLOAD = "found no Deployment, StatefulSet, DaemonSet or Rollout"

ProfileOption = Annotated[
    list[str] | None,
    typer.Option("--profile", metavar="FILE", help="Judge by the profiles in this file. Can be repeated."),
]
KubeVersionOption = Annotated[
    str | None,
    typer.Option(
        metavar="1.NN", help="The Kubernetes version that the files are for. Default: 1.30 or later."
    ),
]
NamespaceOption = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        help="For files: the namespace of objects that name none. On a cluster: the one to audit.",
    ),
]


def pause_garbage_collection() -> None:
    """A run keeps nearly all that it makes, so looking for cycles would only cost a third of its time."""
    gc.disable()


def kube_version(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"v?(1)\.(\d{1,3})([.+-].*)?", text)):
        raise InputError(f"--kube-version {text}: write it as 1.34")
    return int(found[1]), int(found[2])


class GivenProfiles:
    """The profiles of --profile. They select workloads as they would on a cluster."""

    def __init__(self, files: list[str] | None) -> None:
        self._profiles: list[ProfilePolicy] = []
        if files:
            from lastcall.files.profile import load_profiles

            self._profiles = [profile for file in files for profile in load_profiles(file)]
        self._used: set[Key] = set()

    def selecting(self, inventory: Inventory, entry: Entry) -> list["ProfilePolicy"]:
        name = entry.key.namespace
        namespace = inventory.entry(Key("Namespace", "", name))
        namespace_labels = {"kubernetes.io/metadata.name": name} | (namespace.labels if namespace else {})
        unplaced = "namespace" not in entry.obj["metadata"]
        chosen = [
            profile
            for profile in self._profiles
            # A profile for a namespace that is not in the input was plainly given for this input.
            if unplaced or profile.key.namespace == name or not inventory.has_workloads(profile.key.namespace)
            if profile.selects(namespace_labels, entry.labels)
        ]
        self._used.update(profile.key for profile in chosen)
        return chosen

    @property
    def unused(self) -> list[str]:
        return [
            f"The demands of profile {profile.key.name}: it selects none of these workloads."
            for profile in self._profiles
            if profile.key not in self._used
        ]
