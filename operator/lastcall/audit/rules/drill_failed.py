from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Drills", "error")
def drill_failed(workload: Workload) -> Iterator[Problem]:
    """The last drill of this pod template dropped requests.

    The operator keeps each drill's verdict as evidence. It lapses when the template or the routes
    change, or after 30 days.

    `lastcall explain CAUSE` tells what to do about the cause that the finding names. A later drill that
    passes clears it.
    """
    drill = workload.evidence
    if drill and drill.verdict == "fail":
        cause = f", mostly through {drill.cause}" if drill.cause else ""
        yield Problem(
            workload.template,
            f"Drill {drill.name} dropped {drill.dropped:,} of {drill.requests:,} requests on "
            f"{drill.finished_at:%Y-%m-%d}{cause}.",
            drill.fix or "Run `lastcall drill` on it to see the pods' timelines.",
        )
