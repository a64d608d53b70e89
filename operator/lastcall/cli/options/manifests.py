"""What `audit` and `fix` share."""

import gc
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.cli.options.declare import option
from lastcall.files.read.tree import is_file, is_folder
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.manifests import Manifests, load, read_files
from lastcall.images.lookup import ImageLookup
from lastcall.model.errors import InputError
from lastcall.objects.inventory.index import Entry, Inventory, Key
from lastcall.report.words import as_python, printable_lines, without_commands

if TYPE_CHECKING:
    from lastcall.audit.profiles import ProfilePolicy

NO_WORKLOAD = "found no Deployment, StatefulSet, DaemonSet or Rollout"

ProfileOption = Annotated[
    list[str] | None,
    typer.Option("--profile", metavar="FILE", help="Judge by the profiles in this file. Can be repeated."),
]
TeamLabelOption = Annotated[
    str | None,
    typer.Option(
        metavar="KEY", help="The label or annotation, of a workload or its namespace, that names its team."
    ),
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
        metavar="NAME",
        help="For files: the namespace for objects that have none. On a cluster: the one to audit.",
    ),
]


_PANEL = "Charts and overlays"


@dataclass
class RenderFlags:
    values: Annotated[
        list[str] | None,
        option(
            "--values", "-f", metavar="FILE", text="Values for each chart. Can be repeated.", panel=_PANEL
        ),
    ] = None
    sets: Annotated[
        list[str] | None,
        option("--set", metavar="KEY=VALUE", text="A value for each chart. Can be repeated.", panel=_PANEL),
    ] = None
    allow_network: Annotated[
        bool,
        option("--allow-network", text="Fetch remote bases and charts' missing dependencies.", panel=_PANEL),
    ] = False
    render_timeout: Annotated[
        int,
        option(
            metavar="SECONDS",
            text="Timeout for each run of helm or kustomize.",
            panel=_PANEL,
            min=1,
            max=3600,
        ),
    ] = 60

    def options(
        self, namespace: str | None, version: str | None = None, *, to_apply: bool = False
    ) -> RenderOptions:
        if missing := [name for name in self.values or () if not is_file(name)]:
            raise InputError(f"--values {missing[0]}: no such file")
        if any("=" not in each for each in self.sets or ()):
            raise InputError("--set takes KEY=VALUE")
        values, sets, seconds = self.values or (), self.sets or (), self.render_timeout
        return RenderOptions(
            namespace, kube_version(version), values, sets, self.allow_network, seconds, to_apply
        )


@dataclass
class ImageFlags:
    dockerfiles: Annotated[
        list[str] | None,
        option(
            "--dockerfile",
            metavar="IMAGE=FILE",
            text="The Dockerfile of an image. Can be repeated.",
            panel="Images",
        ),
    ] = None
    registry: Annotated[
        bool,
        option(
            "--registry",
            text="Read images' commands and stop signals from their registries, with your Docker login.",
            panel="Images",
        ),
    ] = False

    def lookup(self, paths: Sequence[str]) -> ImageLookup:
        named = {}
        for image, _, file in (each.partition("=") for each in self.dockerfiles or ()):
            if not image or not file:
                raise InputError("--dockerfile takes IMAGE=FILE")
            if not is_file(file):
                raise InputError(f"--dockerfile {file}: no such file")
            named[image] = Path(file)
        return ImageLookup(
            [Path(path) for path in paths if is_file(path) or is_folder(path)], named, self.registry
        )


def read_manifests(
    paths: Sequence[str], options: RenderOptions, flags: ImageFlags | None = None
) -> Manifests:
    images = (flags or ImageFlags()).lookup(paths)
    manifests = load(replace(read_files(paths, options), prepare=images.prepare))
    manifests.not_checked += images.not_checked()
    print_tool_messages(manifests)
    charts = (each.target.place.file for each in manifests.renders if not each.target.gitops)
    if (options.values or options.sets) and not any(name.endswith("Chart.yaml") for name in charts):
        raise InputError("--values and --set are for a Helm chart, and these paths hold none")
    return manifests


def print_tool_messages(manifests: Manifests) -> None:
    for message in manifests.tool_messages():
        print(without_commands(printable_lines(message), as_python), file=sys.stderr)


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
            from lastcall.files.read.profile import load_profiles

            self._profiles = [profile for file in files for profile in load_profiles(file)]
        self._used: set[Key] = set()

    def selecting(self, inventory: Inventory, entry: Entry) -> list[ProfilePolicy]:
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
            f"The requirements of profile {profile.key.name}: it selects none of these workloads."
            for profile in self._profiles
            if profile.key not in self._used
        ]
