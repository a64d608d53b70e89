from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.retry_delays import lacking
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "info")
def retry_without_jitter(workload: Workload) -> Iterator[Problem | Doubt]:
    """Callers that fail together retry together.

    Without a random part in the delay, the retries after one pod's stop arrive as a wave.

    Randomise the wait. It is an error where the profile sets `breaker.requireJitter`.
    """
    required = workload.policy.breaker.require_jitter
    return lacking(workload, "jitter", required, "callers that fail together come back together")
