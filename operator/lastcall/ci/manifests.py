"""What a CI run applies: the plain files, and what the charts and overlays render."""

import json
from collections.abc import Sequence

from lastcall.files.render.manifests import Manifests
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.fields.kinds import WORKLOAD_KINDS, group_of
from lastcall.objects.fields.paths import dig


def objects_to_apply(manifests: Manifests) -> list[KubeObject]:
    """Refuses input that is incomplete, or that holds one object in two forms."""
    left_out = [gap for rendered in manifests.renders for gap in rendered.not_checked]
    if gaps := manifests.problems + left_out:
        raise InputError(f"the manifests cannot be applied: {gaps[0].file}: {gaps[0].message}")
    # What Flux or Argo CD would deploy is applied directly, so they must not deploy it too.
    replaces_gitops = any(rendered.target.gitops for rendered in manifests.renders)
    found: dict[tuple[str, ...], tuple[KubeObject, str]] = {}
    for unit in manifests.units:
        for written in unit.objects:
            obj: KubeObject = written.obj
            if not dig(obj, "metadata", "name") or (replaces_gitops and _is_gitops(obj)):
                continue
            key = (group_of(str(obj.get("apiVersion"))), str(obj.get("kind")), str(obj["metadata"]["name"]))
            origin = unit.rendered.target.name if unit.rendered else written.file
            first, first_origin = found.setdefault(key, (obj, origin))
            if first != obj:
                raise InputError(
                    f"{key[1]} {key[2]} is in both {first_origin} and {origin}: "
                    "give --manifests the files, the chart or the overlay of one environment"
                )
    return [obj for obj, _ in found.values()]


def named_namespaces(objects: Sequence[KubeObject]) -> set[str]:
    """Those that the workloads name."""
    workloads = (obj for obj in objects if obj.get("kind") in WORKLOAD_KINDS)
    return {str(name) for obj in workloads if (name := obj["metadata"].get("namespace"))}


def as_json(objects: Sequence[KubeObject]) -> bytes:
    """One object a line. For a List, kubectl would first download the cluster's whole OpenAPI schema."""
    return "".join(f"{json.dumps(obj)}\n" for obj in objects).encode()


def _is_gitops(obj: KubeObject) -> bool:
    group = group_of(str(obj.get("apiVersion")))
    is_argo = group == "argoproj.io" and obj.get("kind") in ("Application", "ApplicationSet", "AppProject")
    return is_argo or group.endswith(".toolkit.fluxcd.io")
