from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Drills", "error")
def drill_failed(workload: Workload) -> Iterator[Problem]:
    """The last drill of this workload failed.

    A drill's verdict is kept in the cluster. A failure stays until a drill that is as hard proves the same
    check on the same route. Once the pod
    template or the routes have changed it is a warning, "failed before this release", since the change
    may have mended it.

    `lastcall explain CAUSE` tells what to do about the cause that the finding names.
    """
    drill = workload.evidence
    if not drill or drill.verdict != "fail":
        return
    day = f"{drill.finished_at:%Y-%m-%d}"
    if drill.dropped:
        cause = f", mostly through {drill.cause}" if drill.cause else ""
        lost = f"dropped {drill.dropped:,} of {drill.requests:,} requests on {day}{cause}."
    else:
        lost = f"showed {drill.cause or 'a fault'} on {day}."
    fix = drill.fix or "Run `lastcall drill` on it to see the pods' timelines."
    if drill.earlier_release:
        yield Problem(
            workload.template,
            f"Drill {drill.name} failed before this release: it {lost} No drill has passed since.",
            f"Drill it again, if this release has the fix. The fix was: {fix}",
            "warning",
        )
    else:
        yield Problem(workload.template, f"Drill {drill.name} {lost}", fix)
