"""What the controller's parts share."""

from dataclasses import dataclass, field

from lastcall.controller.auditor import Auditor
from lastcall.controller.freeze import Freeze
from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.cache import ClusterCache
from lastcall.kube.client import Kube
from lastcall.model.installation import Installation
from lastcall.objects.inventory import Key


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
    opted_in: dict[Key, bool] = field(default_factory=dict)
    """The workloads that allow drills, and whether each is fully ready."""
