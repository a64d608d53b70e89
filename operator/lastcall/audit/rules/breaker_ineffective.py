from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Breaker
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "warning")
def breaker_ineffective(workload: Workload) -> Iterator[Problem]:
    """A circuit breaker is declared, but its settings keep it from working.

    It can never open (every count is 0, a ratio above 1), a setting is ignored (a gateway-error count above
    the 5xx count, a count of local failures without `splitExternalLocalOriginErrors`, Linkerd's annotations
    beside a ServiceProfile), or it opens too easily (one error each may eject every pod).

    The finding names the setting to change.

    A limit that refuses every request is an error.
    """
    for breaker in declared(workload, Breaker):
        yield from breaker.flaws
