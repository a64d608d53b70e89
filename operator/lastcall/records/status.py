"""Conditions, owners and Events, as every one of our objects has them."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime

from lastcall.kube.cache import describe, key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import EVENTS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import Condition, ConditionStatus, Status
from lastcall.model.validation import Model

MOST_CHARACTERS = 1000
STATUSES: dict[bool | None, ConditionStatus] = {True: "True", False: "False", None: "Unknown"}

log = logging.getLogger(__name__)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def shortened(text: str, most: int = MOST_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def name_after(name: str, digest: str) -> str:
    """A valid name of at most 63 characters that begins like another."""
    return f"{name[:52].rstrip('.-')}-{digest[:10]}"


def as_json(model: Model) -> KubeObject:
    return model.model_dump(mode="json", exclude_none=True)


def condition(kind: str, holds: bool | None, reason: str, message: str) -> Condition:
    return Condition(type=kind, status=STATUSES[holds], reason=reason, message=shortened(message))


def stamp(status: Status, obj: KubeObject, conditions: Iterable[Condition]) -> None:
    """Set a status's conditions for this generation. One that has not changed keeps its time."""
    since = {(old.type, old.status): old.last_transition_time for old in status.conditions}
    status.observed_generation = obj["metadata"]["generation"]
    status.conditions = list(conditions)
    for new in status.conditions:
        new.observed_generation = status.observed_generation
        new.last_transition_time = since.get((new.type, new.status)) or now()


def reference(obj: KubeObject) -> KubeObject:
    metadata = obj["metadata"]
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
    }


async def replace_status(
    kube: Kube, resource: Resource, obj: KubeObject, status: KubeObject, guard: str = "uid"
) -> KubeObject:
    """Write a whole status, but only if the object's metadata field `guard` is still what it was."""
    patch = [
        {"op": "test", "path": f"/metadata/{guard}", "value": obj["metadata"][guard]},
        {"op": "add", "path": "/status", "value": status},
    ]
    key = key_of(obj)
    path = resource.path(key.namespace, key.name, "status")
    return await kube.call("PATCH", path, patch, "application/json-patch+json")


async def announce(kube: Kube, obj: KubeObject, reason: str, message: str, *, warning: bool = False) -> None:
    """Log a change and post it as an Event. A lost Event is not worth a second try."""
    key, moment = key_of(obj), now().isoformat()
    log.info("%s", message, extra={"object": describe(key), "reason": reason})
    event = {
        "metadata": {"generateName": f"{key.name[:200].rstrip('.-')}-"},
        "involvedObject": reference(obj) | {"namespace": key.namespace},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": shortened(message),
        "source": {"component": "lastcall"},
        "firstTimestamp": moment,
        "lastTimestamp": moment,
        "count": 1,
    }
    try:
        await kube.create(EVENTS, key.namespace or "default", event)
    except ApiError as error:
        log.warning("cannot post an Event on %s: %s", describe(key), error)
