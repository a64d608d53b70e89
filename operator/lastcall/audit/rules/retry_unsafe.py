from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Retry
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Breakers and retries", "warning")
def retry_unsafe(workload: Workload) -> Iterator[Problem]:
    """A write that may have reached the server is sent again.

    After a status, a reset or a timeout, the first try may have been carried out. Repeating a POST or
    PATCH then makes the change twice, unless the application detects duplicates.

    Retry writes only on failures to connect, or give them a route of their own.

    It is `info` where the route names no method, since it may get no writes.
    """
    for retry in declared(workload, Retry):
        if retry.active and retry.repeats_writes != "no":
            surely = retry.repeats_writes == "surely"
            what = "writes" if surely else "any method, POST too,"
            yield Problem(
                retry.place,
                f"{retry.source} retries {what} after the server may have acted, so it may act twice.",
                "Retry writes only on connection failures, unless the application detects duplicates.",
                None if surely else "info",
            )
