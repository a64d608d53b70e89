from collections.abc import Iterator
from math import inf, prod

from lastcall.audit.problems import Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Layer, Retry
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload

_LAYERS: tuple[Layer, ...] = ("edge", "mesh", "application")
_STORM = 9


@rule("Breakers and retries", "warning")
def retry_amplification(workload: Workload) -> Iterator[Problem]:
    """Retries at several layers multiply.

    Three tries at the gateway, three in the mesh and three in the application make 27 calls on a failing
    dependency for one request. The rule multiplies the largest count at each layer, and leaves out
    defaults.

    Retry at one layer, and allow the others a single try.

    It is an error above the profile's `breaker.attempts.max`, and `info` below 9 calls.
    """
    chosen = [
        retry for retry in declared(workload, Retry) if not retry.attempts.default and 1 < _tries(retry) < inf
    ]
    by_layer = ([retry for retry in chosen if retry.layer == layer] for layer in _LAYERS)
    stack = [max(retries, key=_tries) for retries in by_layer if retries]
    if len(stack) < 2:
        return
    total = prod(map(_tries, stack))
    bound = workload.policy.breaker.attempts
    forbidden = bound and bound.max is not None and total > bound.max
    factors = " x ".join(f"{_tries(retry):g} ({retry.source})" for retry in stack)
    yield Problem(
        stack[-1].attempts.place,
        f"A request that passes all these layers can be tried {factors} = {total:g} times.",
        "Retry at one layer only.",
        "error" if forbidden else None if total >= _STORM else "info",
    )


def _tries(retry: Retry) -> float:
    return retry.attempts.value or 0
