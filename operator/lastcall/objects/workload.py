"""A workload with its neighbours: all that a rule may look at."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from lastcall.model.audit import DrillEvidence
from lastcall.model.base import KubeObject
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.model.policy import Policy
from lastcall.objects.containers.container import Container, long_running
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Entry, Inventory, Key, View
from lastcall.objects.inventory.places import Place
from lastcall.objects.inventory.references import referent
from lastcall.objects.rollout import AUTOSCALERS, Outage, find_outage
from lastcall.objects.routing.mesh import Pod, Proxy, find_proxy
from lastcall.objects.routing.ports import closed_ports, target_port
from lastcall.objects.routing.routes import Route, find_route

# Each workload looks at the others, so a selector over thousands would take quadratic time.
MOST_NEIGHBOURS = 20


class Replicas(NamedTuple):
    fewest: int
    most: int
    autoscaler: Entry | None = None


class Workload:
    def __init__(
        self, inventory: Inventory, entry: Entry, policy: Policy, evidence: DrillEvidence | None = None
    ) -> None:
        self.entry = entry
        self.inventory = inventory
        self.policy = policy
        self.evidence = evidence
        self.view = View(inventory, self.entry)
        self.place = Place(self.entry)
        self.template = Place(self._template_holder(), ("spec", "template"))
        self.pod_spec: KubeObject = self.template.entry.pod_spec
        self.pod_annotations: dict[str, str] = (
            dig(self.template.entry.spec, "template", "metadata", "annotations") or {}
        )
        self.declared_grace: int = self.pod_spec.get("terminationGracePeriodSeconds", DEFAULT_GRACE)
        self.live_pod = self._current_pod() if inventory.live else None
        self.containers = list(self._containers())
        selecting = self.view.selecting(self.template.entry.pod_labels)
        self.services = [entry for entry in selecting if entry.key.kind == "Service"]
        self.disruption_budgets = [entry for entry in selecting if entry.key.kind == "PodDisruptionBudget"]
        self.routes: list[Route] = [
            route
            for service in self.services
            if (route := find_route(service, self.containers, self.view)) and not self._is_stray(route)
        ]
        self.serving = [
            each for each in self.containers if any(each in route.containers for route in self.routes)
        ]
        """The containers that a Service sends requests to."""
        self.memo: dict[str, Any] = {}
        """What higher layers have worked out about it, kept so that each rule need not do so again."""

    @property
    def grace(self) -> int:
        """A live pod's, which an admission webhook may have changed."""
        pod = self.live_pod.spec if self.live_pod else {}
        grace: int = pod.get("terminationGracePeriodSeconds", self.declared_grace)
        return grace

    @property
    def grace_place(self) -> Place:
        return self.template.at("spec", "terminationGracePeriodSeconds")

    @property
    def namespace(self) -> Entry | None:
        return self.view.get(Key("Namespace", "", self.entry.key.namespace))

    @property
    def by_name_only(self) -> bool:
        """Whether its only clients may be peers that look up one pod, and expect to lose it at times."""
        return all(route.by_name_only and not self.is_balanced_by_grpc(route) for route in self.routes)

    def is_balanced_by_grpc(self, route: Route) -> bool:
        """Whether gRPC clients pick its pods from DNS. A StatefulSet's are peers more often."""
        return route.by_name_only and route.speaks_grpc and self.entry.key.kind != "StatefulSet"

    @property
    def may_lack_its_service(self) -> bool:
        """It declares a port, and the input, which is no cluster, has no Service for it."""
        return not self.services and not self.inventory.live and any(each.ports for each in self.containers)

    @property
    def passed_drill(self) -> bool:
        return bool(self.evidence and self.evidence.verdict == "pass" and self.evidence.covered_every_route)

    @cached_property
    def stopped_first(self) -> list[Container]:
        """The containers whose stop ends the service. A native sidecar outlives the app behind it."""
        regular = [each for each in self.containers if not each.native]
        apps = [each for each in regular if each.role == "app"]
        behind = apps if len(apps) == 1 and any(each.native for each in self.serving) else []
        return [each for each in regular if each in self.serving or each in behind]

    @property
    def is_store(self) -> bool:
        """A database, cache or queue: more replicas do not share its data unless it is set up for that."""
        mains = self.serving or [each for each in self.containers if each.is_main]
        roles = {each.role for each in mains if each.role != "helper"}
        return roles == {"store"}

    @property
    def is_single_writer(self) -> bool:
        """One pod that holds data, as a store or on a volume that it writes to."""
        if not self.replicas or self.replicas.most > 1:
            return False
        claims = (volume.get("persistentVolumeClaim") for volume in self.pod_spec.get("volumes", ()))
        writes = any(claim is not None and not claim.get("readOnly") for claim in claims)
        return writes or bool(self.entry.spec.get("volumeClaimTemplates")) or self.is_store

    @cached_property
    def outage(self) -> Outage | None:
        """Why a rollout is sure to leave no ready pod."""
        return find_outage(self.entry.obj, self.replicas.fewest if self.replicas else None)

    @property
    def is_only_a_template(self) -> bool:
        """A Deployment whose pods an Argo Rollout runs."""
        return any(
            self.entry.spec.get("replicas") == 0
            or dig(rollout.spec, "workloadRef", "scaleDown") not in (None, "never")
            for rollout in self.view.pointing_at(self.entry.key, "Rollout")
        )

    @cached_property
    def proxy(self) -> Proxy | None:
        pod = Pod(self.template, self.pod_annotations, self.containers, self.namespace, bool(self.live_pod))
        return find_proxy(pod, self.policy.shutdown.native_sidecars)

    @cached_property
    def replicas(self) -> Replicas | None:
        return self.replicas_of(self.entry)

    @cached_property
    def sole_routes(self) -> list[Route]:
        """The routes on which no other workload could take over."""
        return [
            route
            for route in self.routes
            if not any(
                not closed_ports(other.pod_spec, self.pod_spec, route.ports)
                for other in self.others_selected(route.service)
            )
        ]

    def others_selected(self, selecting: Entry) -> Iterator[Entry]:
        """The first few other workloads with pods that a Service or budget selects."""
        others = (
            other
            for other in self.view.others_selected(selecting)
            if other.spec.get("replicas") != 0 and other is not self.template.entry
        )
        return islice(others, MOST_NEIGHBOURS)

    def replicas_of(self, entry: Entry) -> Replicas | None:
        """None for a DaemonSet."""
        if entry.key.kind == "DaemonSet":
            return None
        declared = entry.spec.get("replicas", 1)
        for scaler in self.view.pointing_at(entry.key, *AUTOSCALERS):
            # An HPA leaves alone a workload that is scaled to zero; KEDA wakes it.
            if declared or scaler.key.kind == "ScaledObject":
                fewest = scaler.spec.get("minReplicas") or scaler.spec.get("minReplicaCount") or 1
                most = scaler.spec.get("maxReplicas") or scaler.spec.get("maxReplicaCount") or 100
                return Replicas(fewest, max(most, fewest), scaler)
        return Replicas(declared, declared)

    def owns(self, container: Container) -> bool:
        """Whether the template has the container, and not just the live pod."""
        return container.place.entry is self.template.entry

    def _is_stray(self, route: Route) -> bool:
        """Whether the Service is another workload's, and selects these pods by mistake."""
        if any(each.declared_port(target_port(port)) for each in route.containers for port in route.ports):
            return False
        return any(
            len(closed_ports(self.pod_spec, other.pod_spec, route.ports)) == len(route.ports)
            for other in self.others_selected(route.service)
            if self.view.deployed_with(other, route.service)
        )

    def _template_holder(self) -> Entry:
        reference = self.entry.spec.get("workloadRef")
        holder = reference and self.view.get(referent(reference, "Deployment", self.entry.key.namespace))
        return holder or self.entry

    def _current_pod(self) -> Entry | None:
        """The newest pod, unless it is one of an older template that is about to go."""
        pods = [
            pod
            for pod in self.view.pointing_at(self.entry.key, "Pod")
            if "deletionTimestamp" not in pod.obj["metadata"]
        ]
        pod = max(pods, key=lambda pod: pod.obj["metadata"].get("creationTimestamp", ""), default=None)
        if pod is None:
            return None
        running = {each.get("name"): each for each in pod.spec.get("containers", ())}
        current = all(
            dig(running, declared["name"], field) == declared[field]
            for declared in self.pod_spec.get("containers", ())
            for field in ("command", "args", "lifecycle")
            if field in declared and declared["name"] != "istio-proxy"
        )
        return pod if current else None

    def _containers(self) -> Iterator[Container]:
        sources = [(self.pod_spec, self.template.at("spec"))]
        if self.live_pod:
            sources.append((self.live_pod.spec, Place(self.live_pod, ("spec",))))
        seen = set()
        for pod_spec, place in sources:
            for path, spec in long_running(pod_spec):
                placeholder = spec.get("image") == "auto" and self.live_pod
                if not placeholder and spec.get("name") not in seen:
                    seen.add(spec.get("name"))
                    yield Container(spec, place.at(*path), self.view)
