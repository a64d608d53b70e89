from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Breaker
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "warning")
def breaker_ineffective(workload: Workload) -> Iterator[Problem]:
    """A breaker is declared, but cannot do what it was declared for.

    It can never open (every count is 0, a ratio above 1), a setting is ignored (a gateway-error count
    above the 5xx count, local failures that are not split out, Linkerd's annotations beside a
    ServiceProfile), or it opens too easily (one error each may eject every pod).

    The finding names the setting to change.

    A limit that refuses every request is an error.
    """
    for breaker in declared(workload, Breaker):
        yield from breaker.flaws
