"""What a drill's verdict belongs to, and how long it lasts."""

from dataclasses import fields
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

import orjson

from lastcall.model.audit import DrillEvidence
from lastcall.model.base import KubeObject
from lastcall.model.drill_resource import DrillRun, RecordedDrill
from lastcall.objects.fields.paths import dig

LIFETIME = timedelta(days=30)
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


class Subject(NamedTuple):
    """Digests of all that a verdict rests on."""

    template: str
    routes: str


def digest(*values: object) -> str:
    return sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]


def template_digest(workload: KubeObject) -> str:
    """Of the whole template, since a field that no rule reads can still change how a pod stops."""
    template = dig(workload, "spec", "template")
    annotations = dig(template, "metadata", "annotations") or {}
    return digest(
        dig(template, "metadata", "labels"),
        {name: value for name, value in annotations.items() if name != RESTARTED_AT},
        dig(template, "spec"),
    )


def route_digest(route: KubeObject) -> str:
    """Of its whole spec, and of that only: controllers keep their state in annotations."""
    return digest(route["kind"], route["metadata"]["name"], route.get("spec"))


def speaks_of(record: DrillRun, subject: Subject) -> bool:
    return (record.template, record.routes) == subject


def as_evidence(record: RecordedDrill, subject: Subject | None, now: datetime) -> DrillEvidence | None:
    """A pass lapses with time or any change. A failure stays until a later drill replaces it."""
    changed = subject is None or not speaks_of(record, subject)
    if record.verdict == "pass" and (changed or now >= record.finished_at + LIFETIME):
        return None
    shared = record.model_dump(by_alias=False, include={each.name for each in fields(DrillEvidence)})
    return DrillEvidence(name=record.drill, earlier_release=changed, **shared)
