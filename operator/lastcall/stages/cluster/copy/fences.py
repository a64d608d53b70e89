"""Puts up a copy's two fences, its name server and its NetworkPolicy, and tests the second."""

import asyncio
from dataclasses import dataclass

from lastcall.drill.running.state import DrillState
from lastcall.kube.client import Kube
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.seal import PolicyFence, Seal
from lastcall.stages.cluster.copy.leaks import Address
from lastcall.stages.cluster.copy.names import NameServerLink
from lastcall.stages.cluster.copy.policies import NETWORK_POLICIES
from lastcall.stages.cluster.copy.sealing import network_policy, use_name_server
from lastcall.stages.cluster.copy.surroundings import connected_peers

# How long after each try the runner tries again to get out. A network plugin needs a moment for a new policy.
TRIES = (0.2, 0.8, 2)
_WHY_OPEN: dict[PolicyFence, str] = {
    "not-made": "you may not create a NetworkPolicy here",
    "not-enforced": "this cluster does not enforce NetworkPolicies",
    "widened": "another policy lets its traffic out",
    "untested": "a NetworkPolicy could not be shown to hold",
}


@dataclass(frozen=True)
class Fences:
    """What was found before anything was made."""

    run_id: str
    connect: list[str]
    """With a mesh's control plane."""
    addresses: list[Address]
    """Those in the pod's settings, which only the NetworkPolicy keeps it from."""
    may_make_policy: bool
    limited: bool
    """Other policies already limit where the copy may connect."""
    widened: bool

    def check(self) -> None:
        if not self.may_make_policy:
            self._require("not-made")
        elif self.widened:
            self._require("widened")

    async def put_up(
        self,
        kube: Kube,
        link: NameServerLink,
        state: DrillState,
        metadata: KubeObject,
        spec: KubeObject,
        seal: Seal,
    ) -> KubeObject | None:
        """Seal the pod `spec`. Returns the NetworkPolicy, which gets `metadata`."""
        namespace = metadata["namespace"]
        served = await link.serve_names(self.connect, (spec.get("dnsConfig") or {}).get("searches") or [])
        use_name_server(spec, served)
        if not self.may_make_policy:
            return None
        # Policies add up, and ours must not allow what the namespace's own forbid.
        peers = [] if self.limited else await connected_peers(kube, namespace, served)
        rules = network_policy(self.run_id, peers, served.upstream if self.connect else None)
        got_out = self.limited or await link.reaches_api()
        policy = await kube.create(NETWORK_POLICIES, namespace, {"metadata": metadata, "spec": rules})
        seal.network_policy = "widened" if self.widened else "untested"
        if got_out and not self.widened:
            if self.addresses:
                await _test(link, seal)
            else:
                state.spawn(_test(link, seal))
        self._require(seal.network_policy)
        return policy

    def _require(self, fence: PolicyFence) -> None:
        if self.addresses and fence != "enforced":
            first = self.addresses[0]
            raise InputError(
                f"a copy cannot be sealed: {first.setting.place} holds an address, and {_WHY_OPEN[fence]}. "
                f"Set another value with --env, or let the copy act as a live pod there with {first.option} "
                "or everywhere with --connect all"
            )


async def _test(link: NameServerLink, seal: Seal) -> None:
    """The policy selects the runner too, so a runner that still gets out shows that it does not hold."""
    for seconds in TRIES:
        await asyncio.sleep(seconds)
        if not await link.reaches_api():
            seal.network_policy = "enforced"
            return
    seal.network_policy = "not-enforced"
