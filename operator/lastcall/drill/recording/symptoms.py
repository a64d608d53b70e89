"""What a drop looks like from the client's side, whatever caused it."""

from typing import Literal

from lastcall.model.traffic import Drop

Symptom = Literal["connect", "unaccepted", "cut", "error"]
"""`connect`: the pod was not reached. `unaccepted`: it left a new connection in its accept queue.
`cut`: it broke off a request. `error`: it answered wrongly or too late."""

# RFC 9209 error types.
PROXY_ERRORS: dict[str, Symptom] = {
    "connection_refused": "connect",
    "connection_timeout": "connect",
    "destination_ip_unroutable": "connect",
    "destination_unavailable": "connect",
    "connection_terminated": "cut",
    "http_response_incomplete": "cut",
    "http_response_timeout": "error",
    "received-status": "error",
}
GATEWAY_STATUSES = (502, 503, 504)
ACCEPT_SECONDS = 0.005


def symptoms(drop: Drop, proxied: bool) -> tuple[Symptom, ...]:
    """One symptom or, behind a proxy that does not say what went wrong, all that are possible."""
    if drop.outcome == "refused" or is_unanswered(drop):
        return ("connect",)
    if drop.outcome == "reset" and _is_first_and_unread(drop):
        return ("unaccepted", "connect", "cut")
    if drop.outcome in ("reset", "cut-body", "garbled"):
        return ("connect", "cut") if _may_be_unaccepted(drop) else ("cut",)
    if told := PROXY_ERRORS.get(drop.detail.partition("=")[0]):
        return (told,)
    if proxied and not drop.pod and drop.outcome == "timeout":
        # A proxy reports a cut at once, so a timeout is not one.
        return ("connect", "error")
    if proxied and not drop.pod and drop.status in GATEWAY_STATUSES:
        return ("connect", "cut", "error")
    if drop.connected == drop.sent and (drop.outcome, drop.detail) == ("timeout", "no reply"):
        return ("unaccepted", "error")
    return ("error",)


def is_unanswered(drop: Drop) -> bool:
    """Its connect was neither accepted nor refused."""
    return drop.outcome == "unreachable" or (drop.outcome, drop.detail) == ("timeout", "connect")


def moment(drop: Drop, symptom: Symptom) -> float:
    """When the fault hit the request."""
    if symptom == "unaccepted":
        return drop.sent
    answered = symptom == "error" and drop.outcome != "timeout"
    return drop.ended if symptom == "cut" or drop.outcome == "reset" or answered else drop.sent


def _is_first_and_unread(drop: Drop) -> bool:
    """Whether it may have been in the accept queue: closing a listener resets those connections."""
    return drop.connected == drop.sent and (drop.unread or "reset" in drop.detail)


def _may_be_unaccepted(drop: Drop) -> bool:
    return drop.outcome == "reset" and drop.ended - drop.connected < ACCEPT_SECONDS
