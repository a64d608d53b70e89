"""Give a container a preStop sleep in a way that is right for the whole pod.

A sleep keeps one container taking requests. Whatever it needs for them must stay for longer, or it answers
with errors where it used to close its connections.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from lastcall.audit.dependencies import Tier, callers, needed_for, proxy_needed_for, tiers
from lastcall.audit.problems import Edit
from lastcall.audit.timing import LONGEST_MEANT_SLEEP, Shutdown, has_native_sleep, shutdown_of
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.objects.containers.container import Container
from lastcall.objects.routing.mesh import Proxy
from lastcall.objects.workload import Workload
from lastcall.servers import recognise

# By how long a container outlasts its callers, so that they can finish their open requests.
MARGIN = 5


class SleepFix(NamedTuple):
    advice: str
    edits: tuple[Edit, ...]
    """For every container that needs a change, or none at all."""
    safe: bool
    sleeps: dict[Container, int]
    """The sleep that each container needs, whether or not its hook can be edited."""
    grace: int


def sleep_fix(workload: Workload, container: Container, seconds: float) -> SleepFix:
    """Keep a container accepting requests for `seconds`, and the rest of the pod for as long as it needs."""
    shutdowns = _shutdowns(workload, container, seconds)
    sleeps = {each: int(shutdown.hook) for each, shutdown in shutdowns.items()}
    grace = max(_grace(workload, each, sleep) for each, sleep in sleeps.items())
    advice = _advice(container, sleeps)
    if (server := recognise(container)) and server.set_delay and not _takes_a_sleep(container):
        delay = server.set_delay.format(ceil(seconds - container.hook.seconds))
        advice = f"Set {delay}, and raise the grace period by as much."
    if not all(workload.owns(each) and _takes_a_sleep(each) for each in sleeps):
        return SleepFix(advice, (), False, sleeps, grace)
    edits = (*(_hook(workload, *each) for each in sleeps.items()), Edit(workload.grace_place.path, grace))
    native = has_native_sleep(workload) or all(each.hook.kind == "sleep" for each in sleeps)
    obstacles = list(_obstacles(workload, shutdowns))
    safe = native and not obstacles and max(sleeps.values()) <= LONGEST_MEANT_SLEEP
    return SleepFix(" ".join([advice, *obstacles]), edits, safe, sleeps, grace)


def sleep_is_useless(workload: Workload) -> bool:
    """Whether a sleep would only delay the replacement of a single writer, or let two write at once."""
    return workload.is_single_writer and (
        workload.is_store or bool(workload.outage and workload.outage.waits)
    )


def proxy_advice(proxy: Proxy, seconds: float) -> str:
    """How to keep a mesh's proxy for that long, as the end of a sentence."""
    settings = " and ".join(f"`{name}: {value}`" for name, value in proxy.annotations(ceil(seconds)).items())
    native = "" if proxy.mesh == "Consul" else "run the proxy as a native sidecar, or "
    return f"{native}annotate the pod with {settings}."


def _shutdowns(workload: Workload, container: Container, seconds: float) -> dict[Container, Shutdown]:
    """The new shutdown of each container that must sleep longer."""
    order, changed = tiers(workload), {}

    def keep(each: Container, until: float) -> None:
        now = shutdown_of(workload, each)
        changed[each] = now._replace(hook=ceil(max(until - now.delay, now.hook, 1)))

    needs = [needed_for(each, shutdown_of(workload, each)) for each in callers(order, container)]
    if needs and seconds < max(needs):
        seconds = max(needs) + MARGIN
    keep(container, seconds)
    for each, tier in order.items():
        if each is container:
            continue
        stays = shutdown_of(workload, each).accepts_for
        needs = [needed_for(other, changed[other]) for other in callers(order, each) if other in changed]
        if needs and stays < max(needs):
            keep(each, max(needs) + MARGIN)
        elif tier == order[container] and tier < Tier.DATA and stays < seconds:
            # Which of two servers calls the other cannot be told.
            keep(each, seconds)
    return changed


def _advice(container: Container, sleeps: dict[Container, int]) -> str:
    start = {"none": "Add a preStop sleep of", "sleep": "Lengthen the preStop sleep to"}
    own = f"{start.get(container.hook.kind, 'Make the hook begin with a sleep of')} {sleeps[container]} s"
    others = "".join(
        f", let {each.name} sleep {sleep} s" for each, sleep in sleeps.items() if each is not container
    )
    return f"{own}{others}, and raise the grace period by as much."


def _takes_a_sleep(container: Container) -> bool:
    """A hook can have only one handler."""
    return container.hook.kind in ("none", "sleep")


def _hook(workload: Workload, container: Container, seconds: int) -> Edit:
    if has_native_sleep(workload) or container.hook.kind == "sleep":
        return Edit((*container.hook_place.path, "sleep", "seconds"), seconds)
    return Edit((*container.hook_place.path, "exec", "command"), ["sleep", str(seconds)])


def _grace(workload: Workload, container: Container, sleep: int) -> int:
    """A grace period that leaves the container as much time after its signal as it had."""
    shutdown = shutdown_of(workload, container)
    had = workload.declared_grace - shutdown.hook
    after = max(
        had if had > shutdown.delay else shutdown.delay + DEFAULT_GRACE, shutdown.total - shutdown.hook
    )
    return ceil(sleep + after)


def _obstacles(workload: Workload, shutdowns: dict[Container, Shutdown]) -> Iterator[str]:
    """What a person must settle before the sleeps can go in."""
    proxy = workload.proxy
    if proxy and not proxy.native and proxy.stays.value is not None and proxy.container not in shutdowns:
        needs = [proxy_needed_for(proxy, shutdown) for each, shutdown in shutdowns.items() if each.is_main]
        if needs and max(needs) > proxy.stays.value:
            yield f"{proxy.mesh}'s proxy must stay for as long: {proxy_advice(proxy, max(needs))}"
    if workload.routes and workload.outage and workload.outage.waits:
        yield "First let new pods start beside the old ones, or the sleep only lengthens the outage."
    elif workload.is_store:
        yield "First check in the product's docs that a member may leave its cluster that much later."
