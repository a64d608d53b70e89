"""Why a check is proven or was not measured. The checks give a reason and its data; the English is here."""

from enum import Enum, unique
from typing import NamedTuple

from lastcall.model.checks import Check, CheckName, CheckState


class _Reason(Enum):
    def __call__(self, **data: object) -> Outcome:
        return Outcome(self, data)


@unique
class Proof(_Reason):
    ALL_SEEN = "{pods} stopped."
    NONE_REFUSED = "It took new connections all through the rollout."
    WITHIN_BUDGET = "Its drops were within the budget."
    DRAINED = "Each pod was seen to finish its requests or to send its clients away."
    NO_LASTING_CLIENTS = "No connection was kept alive, and each pod outlasted the requests that it got."
    LIKELY_TO_HIT = "The load would have hit an abrupt exit with a chance of {chance}%."
    EACH_SERVED = "Each served a request when it was first ready."
    EACH_READY = "Each became ready, and none crashed."
    NO_HOOK_FAILED = "No preStop hook failed."
    NONE_KILLED = "Each container ended within the grace period."
    NO_JOBS = "This worker was declared to hold no jobs."
    JOBS_FINISHED = "No job was lost or repeated, and {pods} finished a job after the stop signal."
    REPEATS_ALLOWED = "No job was lost, and {jobs} ran again, which was allowed."


@unique
class Doubt(_Reason):
    CUT_SHORT = "{how}"
    STARVED = "{why}, so the service cannot be judged."
    PARTLY_SEEN = "{why}"
    NO_STOP = "No pod was seen to stop."
    NO_LOAD = "No load was sent, so dropped requests could not be seen."
    SPOILED = "The rollout was not seen whole."
    READINESS_ROUTE = (
        "The drilled path is the readiness route, which a good service fails on purpose as it stops. "
        "Drill a path that does real work."
    )
    OWN_LOAD = "{requests} dropped, but the drill's own load may be the cause."
    UNEXPLAINED_DROPS = "{requests} dropped, but the rollout was not shown to be the cause."
    TOLERATED_FAULT = "{evidence} The budget of drops allows this only once a drill has measured its cost."
    OUTAGE_NOT_HIT = "The Service had no ready endpoint for {seconds}."
    NODE_LEFT_EMPTY = "Node {node} was left with no ready endpoint, but no load came from it. {fix}"
    CLOSE_NOT_TIMED = (
        "{pod} stopped listening about {seconds} after deletion, and routing can take {lag}. "
        "The watch was too slow to tell which came first."
    )
    LATE_LISTENER = (
        "{pod} was first seen to listen {seconds} after it became ready. "
        "Make sure that its readiness probe is on the serving port."
    )
    NEVER_SERVED = "The new pod {pod} was never seen to serve a request."
    NEVER_READY = "The new pod {pod} never became ready."
    LOST_EXIT_CODE = "{pod} used up its grace period, and Kubernetes did not say how it ended."
    NONE_OPEN = (
        "No request was open on {pod} as it stopped, so an abrupt exit would have gone unseen. "
        "Add --slow-path with a path that takes 50 ms or more."
    )
    NO_YOUNG_SLOW_REQUEST = (
        "No pod was seen to finish a slow request that began just before it stopped, so its drain may be "
        "too short. With --repeat 2, the first pods show lastcall when to send one."
    )
    TOO_QUICK = (
        "{pod} did not wait for the requests that lastcall held open as it stopped, so it may exit abruptly. "
        "Its replies are too quick to tell. Add --slow-path with a path that takes 50 ms or more."
    )
    RATE_LIMITED = (
        "A rate limit kept lastcall from having requests open on the pods as they stopped, so an abrupt "
        "exit would have gone unseen. Add --slow-path, or drill a path that has no limit."
    )
    NO_LENGTH = (
        "A reply or stream ended just as its pod stopped. It had no Content-Length and was not chunked, so "
        "it may have been cut. Send it chunked, and end it before the process exits."
    )
    UNLIKELY_TO_HIT = (
        "The pods could not be probed directly, and the load would have hit an abrupt exit with a chance of "
        "only {chance}%. Use --rate {rate}, or a --path that takes {milliseconds} ms or more."
    )
    SHORT_DRAIN = (
        "Replies take {needed}, but {pod} was not seen to wait more than {waited} for its open requests. "
        "Let it finish them before it exits."
    )
    RARE_LONG_REPLIES = (
        "Some replies took up to {longest}, but no pod was seen to wait more than {waited} for its open "
        "requests, so such replies may be cut. Name a path that is always this slow with --slow-path."
    )
    JOBS_UNSEEN = (
        "No log showed a job, so a lost job would have gone unseen. Name the lines of a job with "
        "--job-started and --job-done, and add jobs with --enqueue. If this worker holds no work, pass "
        "--no-jobs."
    )
    NO_JOB_LOGGED = (
        "{worker} logged no job, so a lost job would have gone unseen. It logs jobs with {setting}. "
        "If its queue was empty, add jobs with --enqueue."
    )
    NO_JOB_OPEN = (
        "No job was seen to be open as a pod stopped, so a lost job would have gone unseen. "
        "Add jobs of a second or more with --enqueue."
    )
    NO_JOB_ENDED = "Jobs began, but --job-done matched the end of none. Its group must catch the same id."
    JOBS_UNACCOUNTED = (
        "The logs do not show what became of {jobs} that a stopped pod held. --job-wait waits longer."
    )
    LOG_GAP = "The log of {pod} may lack lines, so its jobs cannot be counted: {why}."
    LOGS_NOT_READ = (
        "Its jobs were not followed. That takes the right to get pods/log and, for the operator, the "
        "annotation `lastcall.dev/drill-logs: allowed`."
    )


class Outcome(NamedTuple):
    reason: _Reason
    data: dict[str, object]

    def as_check(self, name: CheckName, route: str | None = None) -> Check:
        state: CheckState = "proven" if isinstance(self.reason, Proof) else "not-measured"
        detail = self.reason.value.format(**self.data)
        return Check(check=name, state=state, route=route, reason=slug(self.reason), detail=detail)


def slug(reason: _Reason) -> str:
    """The `reason` of a check in a result."""
    return reason.name.lower().replace("_", "-")
