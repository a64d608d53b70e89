"""The proxy that Istio, Linkerd or Consul puts beside a workload's containers."""

import re
from typing import Literal, NamedTuple

from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import duration
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place, Setting

Mesh = Literal["Istio", "Linkerd", "Consul"]

MESH_BY_ROLE: dict[str, Mesh] = {"istio": "Istio", "linkerd": "Linkerd", "consul": "Consul"}
_ISTIO_CONFIG = "proxy.istio.io/config"
_LINKERD_WAIT = "config.alpha.linkerd.io/proxy-wait-before-exit-seconds"
_CONSUL_LIFECYCLE = "consul.hashicorp.com/enable-sidecar-proxy-lifecycle"
_CONSUL_WAIT = "consul.hashicorp.com/sidecar-proxy-lifecycle-shutdown-grace-period-seconds"
_CONSUL_CHART_WAIT = 30
_ISTIO_DRAIN = re.compile(r"""terminationDrainDuration["']?\s*:\s*["']?([\w.]+)""")
_EXIT_ON_ZERO = "EXIT_ON_ZERO_ACTIVE_CONNECTIONS"
_ISTIO_EXIT_ON_ZERO = re.compile(rf"""{_EXIT_ON_ZERO}["']?\s*:\s*["']?true""")
_NATIVE = {
    "Istio": ("sidecar.istio.io/nativeSidecar",),
    "Linkerd": tuple(
        f"config.{stage}linkerd.io/proxy-enable-native-sidecar" for stage in ("", "beta.", "alpha.")
    ),
    "Consul": (),
}


class Proxy(NamedTuple):
    mesh: Mesh
    native: bool | None
    container: Container | None
    """None until it is injected."""
    stays: Setting
    """How long after the pod's deletion it still passes requests, if it is no native sidecar."""

    def annotations(self, seconds: int) -> dict[str, str]:
        """The pod annotations that keep it for that long."""
        if self.mesh == "Istio":
            return {_ISTIO_CONFIG: f'{{"terminationDrainDuration": "{seconds}s"}}'}
        if self.mesh == "Linkerd":
            return {_LINKERD_WAIT: str(seconds)}
        return {_CONSUL_LIFECYCLE: "true", _CONSUL_WAIT: str(seconds)}


class Pod(NamedTuple):
    """What a mesh's injector goes by."""

    template: Place
    annotations: dict[str, str]
    containers: list[Container]
    namespace: Entry | None
    running: bool
    """`containers` has all that was injected."""


def find_proxy(pod: Pod, native_by_default: bool | None) -> Proxy | None:
    container = next((each for each in pod.containers if each.role in MESH_BY_ROLE), None)
    mesh = MESH_BY_ROLE[container.role] if container else _injector(pod)
    if mesh is None:
        return None
    notes = pod.annotations
    if mesh == "Linkerd" and pod.namespace:
        notes = pod.namespace.annotations | notes
    declared = [notes[name] == "true" for name in _NATIVE[mesh] if name in notes]
    native = declared[0] if declared else native_by_default
    # Istio moves a container that only overrides its injected one, so that shows nothing.
    if container and (container.native or container.image not in ("auto", "")):
        native = container.native
    if mesh == "Istio":
        return Proxy(mesh, native, container, _istio_stays(pod, container))
    if mesh == "Linkerd":
        return Proxy(mesh, native, container, _linkerd_stays(pod, container, notes))
    return Proxy(mesh, bool(native), container, _consul_stays(pod, container))


def _injector(pod: Pod) -> Mesh | None:
    if pod.running or pod.template.entry.pod_spec.get("hostNetwork"):
        return None
    namespace = pod.namespace
    labels, notes = pod.template.entry.pod_labels, pod.annotations
    outer_labels, outer_notes = (namespace.labels, namespace.annotations) if namespace else ({}, {})
    asked = labels.get("sidecar.istio.io/inject", notes.get("sidecar.istio.io/inject"))
    by_namespace = outer_labels.get("istio-injection")
    by_revision = "istio.io/rev" in labels or "istio.io/rev" in outer_labels
    # The webhook selects by labels, so the annotation counts only where the Namespace may have one.
    by_pod = asked == "true" and ("sidecar.istio.io/inject" in labels or namespace is None)
    if (
        (by_pod or by_namespace == "enabled" or by_revision)
        and asked != "false"
        and by_namespace != "disabled"
    ):
        return "Istio"
    if notes.get("consul.hashicorp.com/connect-inject") == "true":
        return "Consul"
    return "Linkerd" if (outer_notes | notes).get("linkerd.io/inject") in ("enabled", "ingress") else None


def _istio_stays(pod: Pod, container: Container | None) -> Setting:
    name, place = "terminationDrainDuration", pod.template.at("metadata", "annotations", _ISTIO_CONFIG)
    config = pod.annotations.get(_ISTIO_CONFIG, "")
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


def _linkerd_stays(pod: Pod, container: Container | None, notes: dict[str, str]) -> Setting:
    place = pod.template.at("metadata", "annotations", _LINKERD_WAIT)
    if container and container.hook.kind != "none":
        return Setting("its preStop hook", container.hook.length, place)
    wait = duration(notes.get(_LINKERD_WAIT, 0))
    return Setting("proxy-wait-before-exit-seconds", wait, place, default=_LINKERD_WAIT not in notes)


def _consul_stays(pod: Pod, container: Container | None) -> Setting:
    notes, place = pod.annotations, pod.template.at("metadata", "annotations")
    if container:
        # The injector passes what the chart and the annotations say, and nothing where it is turned off.
        flag = container.seconds(
            re.compile("--?shutdown-grace-period-seconds"), re.compile("DP_SHUTDOWN_GRACE.*")
        )
        return Setting("shutdown-grace-period-seconds", flag.value if flag else 0, place.at(_CONSUL_WAIT))
    if notes.get(_CONSUL_LIFECYCLE) == "false":
        return Setting("enable-sidecar-proxy-lifecycle", 0, place.at(_CONSUL_LIFECYCLE))
    wait = duration(notes.get(_CONSUL_WAIT, _CONSUL_CHART_WAIT))
    return Setting("shutdown-grace-period-seconds", wait, place.at(_CONSUL_WAIT), _CONSUL_WAIT not in notes)
