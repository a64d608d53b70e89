from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Retry
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "warning")
def retry_ineffective(workload: Workload) -> Iterator[Problem]:
    """Retries are declared, but miss the failures of a rollout.

    The count allows no second try, the conditions leave out refused connections, the product ignores
    the setting, or one try may use up the whole timeout.

    The finding names the setting to change.

    Istio's `attempts: 0` with no other setting is probably intended, so it is `info`.
    """
    for retry in declared(workload, Retry):
        yield from retry.flaws
        one, whole = retry.per_try, retry.overall
        if retry.active and one and whole and one.value and whole.value and one.value >= whole.value:
            yield Problem(
                whole.place if one.default else one.place,
                f"One try may take {one.value:g} s ({one.name}) and all together {whole.value:g} s "
                f"({whole.name}), so a try that times out is never repeated.",
                f"Make {whole.name} longer than {one.name} times the number of tries.",
            )
