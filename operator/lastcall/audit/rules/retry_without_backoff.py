from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.retry_delays import lacking
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "info")
def retry_without_backoff(workload: Workload) -> Iterator[Problem | Doubt]:
    """Retries follow each other without a growing delay.

    They hit a struggling server hardest when it can least take it. Traefik waits only with
    `initialInterval`, and Resilience4j's wait is fixed by default. Envoy, and so Istio, always backs off.

    Turn exponential backoff on. It is an error where the profile sets `breaker.requireBackoff`.
    """
    required = workload.policy.breaker.require_backoff
    return lacking(workload, "backoff", required, "they add load just when the server is failing")
