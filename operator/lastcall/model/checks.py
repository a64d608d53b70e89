"""What a drill checks, and the causes that can violate a check."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from lastcall.model.base import Verdict
from lastcall.model.validation import Model

CheckState = Literal["proven", "violated", "not-measured"]


class CheckName(StrEnum):
    ROLLOUT_SEEN = "rollout-seen"
    ACCEPTS_CONNECTIONS = "accepts-connections"
    FINISHES_REQUESTS = "finishes-requests"
    NEW_PODS_SERVE = "new-pods-serve"
    HOOKS_WORK = "hooks-work"
    ENDS_IN_TIME = "ends-in-time"
    FINISHES_JOBS = "finishes-jobs"


class CauseName(StrEnum):
    """Each has a file of its name in drill/causes."""

    CLOSED_IDLE_CONNECTION = "closed-idle-connection"
    CLOSED_WHILE_ROUTED = "closed-while-routed"
    CONTAINER_STOPPED_FIRST = "container-stopped-first"
    CUT_IN_FLIGHT = "cut-in-flight"
    ERRORS_WHILE_DRAINING = "errors-while-draining"
    HOOK_FAILED = "hook-failed"
    JOB_LOST = "job-lost"
    JOB_REPEATED = "job-repeated"
    KILLED_AT_DEADLINE = "killed-at-deadline"
    NEW_POD_CRASHED = "new-pod-crashed"
    NO_ENDPOINTS = "no-endpoints"
    OVERLOADED_BY_DRILL = "overloaded-by-drill"
    ROUTED_BEFORE_READY = "routed-before-ready"
    UNEXPLAINED = "unexplained"


class Check(Model):
    """One thing that a pass needs."""

    check: str
    """Such as `finishes-requests`."""
    state: CheckState
    """`not-measured`, unless the drill has evidence either way."""
    route: str | None = None
    """The route that it is about, or the only one on which its violation showed."""
    reason: str
    """Why it has this state, as a name for programs. For a violation, the cause."""
    detail: str
    """The same as a sentence."""


def verdict_of(checks: Iterable[Check]) -> Verdict:
    states = {check.state for check in checks}
    return "fail" if "violated" in states else "pass" if states == {"proven"} else "inconclusive"
