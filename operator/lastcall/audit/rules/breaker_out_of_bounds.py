from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Breaker, Retry, Timeout
from lastcall.audit.rule import rule
from lastcall.model.policy import Bound
from lastcall.objects.inventory.places import Setting
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "error")
def breaker_out_of_bounds(workload: Workload) -> Iterator[Problem | Doubt]:
    """A breaker, retry or timeout setting is outside the profile's bounds.

    The bounds are `failureThreshold`, `openSeconds`, `halfOpenCalls`, `attempts` and `timeoutSeconds`
    under `breaker`. Each holds for every product that has such a setting, and for the product's default
    where the setting is left out. Attempts always include the first try.

    Change the setting, or the bound. A value from a Secret is reported as unknown.
    """
    policy = workload.policy.breaker
    for breaker in declared(workload, Breaker):
        yield from _judge(breaker.failure_threshold, policy.failure_threshold, "failures")
        yield from _judge(breaker.open_seconds, policy.open_seconds, "s")
        yield from _judge(breaker.half_open_calls, policy.half_open_calls, "calls")
    for retry in declared(workload, Retry):
        yield from _judge(retry.attempts, policy.attempts, "tries in all")
    for timeout in declared(workload, Timeout):
        yield from _judge(timeout.limit, policy.timeout_seconds, "s")


def _judge(setting: Setting | None, bound: Bound | None, unit: str) -> Iterator[Problem | Doubt]:
    if setting is None or bound is None or (bound.min is None and bound.max is None):
        return
    if setting.unreadable:
        yield Problem(
            setting.place, f"{setting.name} is not a number, so it is within no bound.", "Set a number."
        )
    elif setting.value is None:
        yield Doubt(f"the value of {setting.name} is unknown")
    elif bound.max is not None and setting.value > bound.max:
        yield _beyond(setting, f"{setting.value:g} {unit}", f"at most {bound.max:g} {unit}")
    elif bound.min is not None and setting.value < bound.min:
        yield _beyond(setting, f"{setting.value:g} {unit}", f"at least {bound.min:g} {unit}")


def _beyond(setting: Setting, value: str, allowed: str) -> Problem:
    verb = "defaults to" if setting.default else "gives"
    return Problem(
        setting.place,
        f"{setting.name} {verb} {value.replace('inf', 'unlimited')}, but the profile allows {allowed}.",
        f"Set it so that it gives {allowed}.",
    )
