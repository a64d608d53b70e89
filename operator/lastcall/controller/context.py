"""What the controller's parts share."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lastcall.audit.evidence import Subject
from lastcall.controller.auditor import Auditor
from lastcall.controller.freeze import Freeze
from lastcall.controller.own_objects import OwnObjects
from lastcall.controller.permission import OPT_INS, Mode
from lastcall.kube.cache import ClusterCache
from lastcall.kube.client import Kube
from lastcall.model.installation import Installation
from lastcall.objects.inventory import Key


class Deploy(NamedTuple):
    """A workload as it was when its rollout began."""

    subject: Subject | None
    pods: frozenset[str]
    """Their UIDs."""


@dataclass
class Context:
    kube: Kube
    installation: Installation
    cache: ClusterCache
    auditor: Auditor
    freeze: Freeze
    profiles: OwnObjects
    cluster_profiles: OwnObjects
    drills: OwnObjects
    records: OwnObjects
    opted_in: dict[Mode, dict[Key, bool]] = field(default_factory=lambda: {mode: {} for mode in OPT_INS})
    """The workloads that allow each kind of drill, and whether each is fully ready."""
    deploys: dict[Key, Deploy] = field(default_factory=dict)
    """For each drill that was made to measure a deploy, until it is finished."""
