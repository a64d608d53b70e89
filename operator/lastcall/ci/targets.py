"""Which workloads a CI run drills, and which of them must not be drilled at the same time. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lastcall.kube.resources import WORKLOADS
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.containers.container import Container
from lastcall.objects.drill_annotations import OPT_IN, is_skipped, request_annotations
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import selects
from lastcall.objects.pods import containers_of
from lastcall.objects.routing.ports import request_ports
from lastcall.stages.cluster.following.workload import desired_pods, updates_every_pod


@dataclass(frozen=True)
class Target:
    name: str
    """As `lastcall drill` takes it, such as `deployment/web`."""
    workload: KubeObject
    takes_requests: bool
    services: frozenset[str]
    """The Services in front of it."""
    reaches: frozenset[str]
    """Those, the Services that its settings name, and the ones that these lead on to."""

    @property
    def can_restart(self) -> bool:
        return self.workload["kind"] != "Rollout" and updates_every_pod(self.workload)

    def conflicts_with(self, other: Target) -> bool:
        return bool(self.reaches & other.services or other.reaches & self.services)


def name_of(workload: KubeObject) -> str:
    return f"{workload['kind'].lower()}/{workload['metadata']['name']}"


class Application:
    """The objects that were applied."""

    def __init__(self, objects: Sequence[KubeObject]) -> None:
        self.workloads = [
            obj
            for obj in objects
            if obj["kind"] in WORKLOADS and obj["apiVersion"] == WORKLOADS[obj["kind"]].api_version
        ]
        self._services = [obj for obj in objects if (obj["apiVersion"], obj["kind"]) == ("v1", "Service")]
        self._config_maps = {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == "ConfigMap"}
        self._calls: dict[str, set[str]] = {service["metadata"]["name"]: set() for service in self._services}
        for workload in self.workloads:
            for service in self._in_front(workload):
                self._calls[service["metadata"]["name"]] |= self._named_services(workload)

    def choose(self) -> tuple[list[Target], list[str]]:
        """The workloads to drill, and a line for each of the others."""
        chosen, skipped = [], []
        for workload in self.workloads:
            if reason := self._reason_to_skip(workload):
                skipped.append(f"{name_of(workload)}: {reason}")
            else:
                chosen.append(self.target(name_of(workload), workload))
        if len(self.workloads) == 1 and not is_skipped(only := self.workloads[0]):
            return [self.target(name_of(only), only)], []
        if not chosen:
            raise InputError("\n  ".join(["the manifests have no workload to drill", *skipped]))
        return chosen, skipped

    def target(self, name: str, workload: KubeObject) -> Target:
        services = {service["metadata"]["name"] for service in self._in_front(workload)}
        reaches, found = set[str](), services | self._named_services(workload)
        while found:
            reaches |= found
            found = {called for service in found for called in self._calls[service]} - reaches
        return Target(name, workload, self._takes_requests(workload), frozenset(services), frozenset(reaches))

    def _reason_to_skip(self, workload: KubeObject) -> str | None:
        if is_skipped(workload):
            return f"it is annotated `{OPT_IN}: skip`"
        if workload["kind"] != "DaemonSet" and not desired_pods(workload):
            return "it has no pods"
        roles = {container.role for container in _containers(workload)} - {"helper", "istio", "linkerd"}
        if roles and roles <= {"store", "pooler"} and not request_annotations(workload):
            return "it is a database, cache or queue"
        return None

    def _takes_requests(self, workload: KubeObject) -> bool:
        if request_annotations(workload) or not (containers := _containers(workload)):
            return True
        return any(next(request_ports(service, containers), None) for service in self._in_front(workload))

    def _in_front(self, workload: KubeObject) -> list[KubeObject]:
        labels = dig(workload, "spec", "template", "metadata", "labels") or {}
        return [service for service in self._services if selects(service, labels)]

    def _named_services(self, workload: KubeObject) -> set[str]:
        """The Services whose names are in its variables, its arguments or its ConfigMaps."""
        pod = dig(workload, "spec", "template", "spec") or {}
        containers = [*pod.get("containers", []), *pod.get("initContainers", [])]
        settings: list[object] = [each.get(key) for each in containers for key in ("env", "command", "args")]
        used = self._config_maps.keys() & set(re.findall(r"[a-z0-9.-]+", str(pod)))
        settings += (list(self._config_maps[name].get("data", {}).values()) for name in used)
        return self._calls.keys() & set(re.findall(r"[a-z0-9-]+", str(settings).replace("\\n", " ")))


def _containers(workload: KubeObject) -> list[Container]:
    """Empty for a Rollout that takes its pods from another workload."""
    spec = dig(workload, "spec", "template", "spec")
    return containers_of({"metadata": {"name": "pod"}, "spec": spec}) if dig(spec, "containers") else []
