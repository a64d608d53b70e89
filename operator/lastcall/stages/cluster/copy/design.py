"""Works out a workload's copy and its seal, or why there can be none. It changes nothing."""

import asyncio
from dataclasses import dataclass

from lastcall.kube.client import Kube
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.options import RUN_LABEL
from lastcall.model.seal import Seal, SealOptions
from lastcall.objects.fields.paths import dig
from lastcall.objects.rollout import certain_outage
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.copy import leaks, objects, sealing, wording
from lastcall.stages.cluster.copy.doubts import Differences, Doubt, differences
from lastcall.stages.cluster.copy.fences import Fences
from lastcall.stages.cluster.copy.policies import NETWORK_POLICIES, Labels, Policy, lost_policies
from lastcall.stages.cluster.copy.priority import choose_priority, set_priority
from lastcall.stages.cluster.copy.surroundings import Surroundings, read_sources
from lastcall.stages.cluster.runners.job import MESH_KEYS
from lastcall.stages.cluster.runners.quota import PodDemand


@dataclass(frozen=True)
class Design:
    deployment: KubeObject
    live: KubeObject
    """One of the workload's pods."""
    fences: Fences | None
    """None with `--connect all`."""
    seal: Seal
    differences: Differences
    outage: bool
    """The strategy alone leaves no pod ready."""
    cautions: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def metadata(self) -> KubeObject:
        """For each of the copy's objects."""
        return dict(self.deployment["metadata"])

    @property
    def pod_spec(self) -> KubeObject:
        spec: KubeObject = self.deployment["spec"]["template"]["spec"]
        return spec

    @property
    def demand(self) -> PodDemand:
        admitted = dict(self.live["spec"])
        set_priority(admitted, self.pod_spec.get("priorityClassName"))
        return PodDemand("the copy", {"spec": admitted}, objects.REPLICAS + 1)

    def adapt_runner(self, job: KubeObject) -> None:
        own, template = self.metadata["labels"], job["spec"]["template"]
        job["metadata"]["labels"] = own | job["metadata"]["labels"]
        # A label that is on both a workload and its pods, such as a team's, may be required of every pod.
        common = dict(own.items() & self.deployment["spec"]["template"]["metadata"]["labels"].items())
        template["metadata"]["labels"] = common | template["metadata"]["labels"]
        spec = template["spec"]
        set_priority(spec, self.pod_spec.get("priorityClassName"))
        if self.fences:
            spec["securityContext"]["sysctls"] = [sealing.LOW_PORTS]


async def design_copy(
    kube: Kube,
    target: WorkloadRef,
    workload: KubeObject,
    live: KubeObject,
    given: SealOptions,
    user_labels: dict[str, str],
    name: str,
    run_id: str,
) -> Design:
    options = sealing.with_annotations(given, workload)
    around, (priority, notes) = await asyncio.gather(
        Surroundings.read(kube, target.namespace), choose_priority(kube, target.namespace)
    )
    labels = dig(workload, "spec", "template", "metadata", "labels") or {}
    guarded = {key for policy in around.policies for key in policy.keys}
    # These are meant for the runner: on the copy they would change what is tested.
    added = {key: value for key, value in user_labels.items() if key not in MESH_KEYS}
    try:
        private = objects.private_labels(added | labels, around.selectors, guarded)
    except InputError as error:
        raise InputError(f"{target} cannot be copied: {error}") from None
    deployment = objects.copy_deployment(workload, name, run_id, private, user_labels)
    deployment["metadata"]["namespace"] = target.namespace
    template = deployment["spec"]["template"]
    set_priority(template["spec"], priority)
    sealing.apply_options(template["spec"], options)
    lost = lost_policies(around.policies, labels, private)
    notes += [f"The {title} does not select the copy's pods." for title in lost]
    if around.unread_kinds:
        kinds = ", ".join(around.unread_kinds)
        notes.append(f"RBAC does not allow listing {kinds}, so those may not select the copy's pods.")
    notes += _notes_on(options)
    fences = None
    if options.sealed:
        fences, unread = await _seal(kube, target, deployment, live, options.connect, around)
        if unread:
            notes.append(f"RBAC does not allow reading {', '.join(unread)}, to look for addresses there.")
    seal = Seal(connected=options.connect, singleton=objects.may_be_singleton(workload))
    changed = {key: value for key, value in labels.items() if private.get(key) != value}
    cautions = [wording.reach(options.connect)]
    if seal.singleton and options.connect:
        cautions.append(wording.SINGLETON)
    closed = _out_of_reach(fences, options, around.policies, labels, template["metadata"]["labels"])
    known = differences(live, template["spec"], changed, closed, sealed=options.sealed)
    outage = bool(certain_outage(workload))
    return Design(deployment, live, fences, seal, known, outage, tuple(cautions), tuple(notes))


async def _seal(
    kube: Kube,
    target: WorkloadRef,
    deployment: KubeObject,
    live: KubeObject,
    connect: list[str],
    around: Surroundings,
) -> tuple[Fences, list[str]]:
    """Seal the pod as far as can be done before there is a runner. Also returns what could not be read."""
    template, name = deployment["spec"]["template"], deployment["metadata"]["name"]
    spec, labels = template["spec"], template["metadata"]["labels"]
    to_fence = [rights.Right("create", NETWORK_POLICIES), rights.Right("delete", NETWORK_POLICIES, name=name)]
    (sources, unread), lacking = await asyncio.gather(
        read_sources(kube, target.namespace, leaks.sources_of(spec)),
        rights.missing(kube, target.namespace, to_fence),
    )
    settings = leaks.settings_of(spec, sources)
    if way := leaks.way_around(template, live, settings, connect):
        raise InputError(
            f"a copy of {target} cannot be sealed: {way}. "
            "If it is safe for a copy to act as a live pod everywhere, add --connect all"
        )
    sealing.seal_pod(spec, around.services, leaks.imported_variables(spec, sources))
    own = [each["spec"].get("clusterIP") for each in around.services if each["metadata"]["name"] in connect]
    selecting = [policy for policy in around.policies if policy.selects(labels)]
    fences = Fences(
        run_id=labels[RUN_LABEL],
        connect=[*connect, *leaks.control_plane(live)],
        addresses=leaks.addresses_in(settings, {*connect, *own}),
        may_make_policy=not lacking,
        limited=any(policy.limits_egress for policy in selecting),
        widened=any(policy.allows_egress for policy in selecting),
    )
    fences.check()
    return fences, unread


def _out_of_reach(
    fences: Fences | None, options: SealOptions, policies: list[Policy], live: Labels, private: Labels
) -> Doubt | None:
    if fences and fences.addresses:
        ways = tuple(dict.fromkeys(each.option for each in fences.addresses))
        return Doubt(f"it cannot reach the address in {fences.addresses[0].setting.place}", ways)
    if not any(policy.limits_egress and policy.selects(private) for policy in policies):
        return None
    if fences and not fences.may_make_policy:
        return Doubt("a policy may keep it from its name server", ("--connect all",))
    lost = lost_policies([policy for policy in policies if policy.allows_egress], live, private)
    return Doubt(f"the {lost[0]} no longer lets its traffic out", ()) if lost and options.connect else None


def _notes_on(options: SealOptions) -> list[str]:
    notes = [f"In the copy alone, lastcall set {', '.join(options.env)}."] if options.env else []
    return notes + ["The copy ran no init containers."] * options.skip_init
