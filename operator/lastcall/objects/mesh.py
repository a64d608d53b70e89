"""The proxy that Istio or Linkerd puts beside a workload's containers."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lastcall.objects.containers import Container
from lastcall.objects.fields import duration
from lastcall.objects.places import Setting

if TYPE_CHECKING:
    from lastcall.objects.workload import Workload

Mesh = Literal["Istio", "Linkerd"]

MESH_BY_ROLE: dict[str, Mesh] = {"istio": "Istio", "linkerd": "Linkerd"}
_ISTIO_CONFIG = "proxy.istio.io/config"
_LINKERD_WAIT = "config.alpha.linkerd.io/proxy-wait-before-exit-seconds"
_ISTIO_DRAIN = re.compile(r"""terminationDrainDuration["']?\s*:\s*["']?([\w.]+)""")
_EXIT_ON_ZERO = "EXIT_ON_ZERO_ACTIVE_CONNECTIONS"
_ISTIO_EXIT_ON_ZERO = re.compile(rf"""{_EXIT_ON_ZERO}["']?\s*:\s*["']?true""")
_NATIVE = {
    "Istio": ("sidecar.istio.io/nativeSidecar",),
    "Linkerd": tuple(
        f"config.{stage}linkerd.io/proxy-enable-native-sidecar" for stage in ("", "beta.", "alpha.")
    ),
}


@dataclass(frozen=True)
class Proxy:
    mesh: Mesh
    native: bool | None
    container: Container | None
    """None until it is injected."""
    stays: Setting
    """How long after the pod's deletion it still passes requests, if it is no native sidecar."""


def find_proxy(workload: "Workload") -> Proxy | None:
    container = next((each for each in workload.containers if each.role in MESH_BY_ROLE), None)
    mesh = MESH_BY_ROLE[container.role] if container else _injector(workload)
    if mesh is None:
        return None
    notes = workload.pod_annotations
    if mesh == "Linkerd" and workload.namespace:
        notes = workload.namespace.annotations | notes
    declared = [notes[name] == "true" for name in _NATIVE[mesh] if name in notes]
    native = declared[0] if declared else workload.policy.shutdown.native_sidecars
    # Istio moves a container that only overrides its injected one, so that shows nothing.
    if container and (container.native or container.image not in ("auto", "")):
        native = container.native
    stays = (
        _istio_stays(workload, container) if mesh == "Istio" else _linkerd_stays(workload, container, notes)
    )
    return Proxy(mesh, native, container, stays)


def _injector(workload: "Workload") -> Mesh | None:
    if workload.live_pod or workload.pod_spec.get("hostNetwork"):
        return None
    namespace = workload.namespace
    labels, notes = workload.template.entry.pod_labels, workload.pod_annotations
    outer_labels, outer_notes = (namespace.labels, namespace.annotations) if namespace else ({}, {})
    asked = labels.get("sidecar.istio.io/inject", notes.get("sidecar.istio.io/inject"))
    by_namespace = outer_labels.get("istio-injection")
    by_revision = "istio.io/rev" in labels or "istio.io/rev" in outer_labels
    wanted = asked == "true" or by_namespace == "enabled" or by_revision
    if wanted and asked != "false" and by_namespace != "disabled":
        return "Istio"
    return "Linkerd" if (outer_notes | notes).get("linkerd.io/inject") in ("enabled", "ingress") else None


def _istio_stays(workload: "Workload", container: Container | None) -> Setting:
    name, place = "terminationDrainDuration", workload.template.at("metadata", "annotations", _ISTIO_CONFIG)
    config = workload.pod_annotations.get(_ISTIO_CONFIG, "")
    if container:
        # An injected proxy carries the mesh-wide settings too.
        config += f"\n{container.environment.value('PROXY_CONFIG')}"
        config += f"\n{_EXIT_ON_ZERO}: {container.environment.value(_EXIT_ON_ZERO)}"
    hook = container.hook.length if container else 0
    if hook is None or _ISTIO_EXIT_ON_ZERO.search(config):
        return Setting(name, None, place)
    found = _ISTIO_DRAIN.search(config)
    drain = duration(found[1]) if found else 5
    return Setting(name, None if drain is None else hook + drain, place, default=not found)


def _linkerd_stays(workload: "Workload", container: Container | None, notes: dict[str, str]) -> Setting:
    place = workload.template.at("metadata", "annotations", _LINKERD_WAIT)
    if container and container.hook.kind != "none":
        return Setting("its preStop hook", container.hook.length, place)
    wait = duration(notes.get(_LINKERD_WAIT, 0))
    return Setting("proxy-wait-before-exit-seconds", wait, place, default=_LINKERD_WAIT not in notes)
