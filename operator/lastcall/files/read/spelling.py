"""Tell a misspelt kind or apiVersion from another product's, so that no object is passed over for a typo."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import KINDS, Kind, group_of, kind_of
from lastcall.objects.fields.schema import MalformedError

_VERSION = re.compile(r"(.+/)?v\d+((alpha|beta)\d+)?")
_ONLY_VERSIONS = ("v1", "apps/v1")
_UNREAD_IN_APPS = re.compile(r"ReplicaSet|ControllerRevision|\w+List")


def check_spelling(obj: KubeObject) -> None:
    """Raise MalformedError where an object that the audit would read has a wrong kind or apiVersion."""
    api_version, name = str(obj.get("apiVersion") or ""), str(obj.get("kind") or "")
    if not api_version and "metadata" not in obj:
        return  # Some other tool's file.
    if not name:
        raise MalformedError("set", "kind")
    group = group_of(api_version)
    meant = _meant_kind(group, name)
    if meant is None:
        if group == "apps" and not _UNREAD_IN_APPS.fullmatch(name):
            raise MalformedError("one that apps/v1 has, such as Deployment", "kind")
    elif name != meant.kind:
        raise MalformedError(meant.kind, "kind")
    elif not (kind_of(obj) and _is_served(api_version, meant)):
        raise MalformedError(meant.api_version, "apiVersion")


def resembles(given: str, known: str) -> bool:
    """Equal but for case and a letter or two. IngressRouteTCP is no slip for IngressRoute."""
    near_in_length = abs(len(given) - len(known)) <= 2
    return near_in_length and SequenceMatcher(None, given.lower(), known.lower()).ratio() >= 0.85


@lru_cache(maxsize=256)
def _meant_kind(group: str, name: str) -> Kind | None:
    # A custom resource's group must have a dot, and those under k8s.io are reserved.
    built_in = "." not in group.removesuffix(".k8s.io")
    for kind in KINDS:
        # Only a cluster's pods are read, and CI tools keep pod templates that have no apiVersion.
        # OpenShift still takes a Route of plain `v1`.
        if kind.kind in ("Pod", "Route"):
            continue
        if resembles(name, kind.kind) and (built_in or resembles(group, kind.group)):
            return kind
    return None


def _is_served(api_version: str, kind: Kind) -> bool:
    if kind.api_version in _ONLY_VERSIONS:
        return api_version == kind.api_version
    return bool(_VERSION.fullmatch(api_version))
