"""A live workload among the cluster's objects, as it is and as a patch would leave it."""

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.audit.patches import edited
from lastcall.kube.cache import ClusterCache, key_of
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.fields.values import differences
from lastcall.objects.workload import Workload


class LiveWorkload:
    def __init__(self, cache: ClusterCache, original: KubeObject) -> None:
        self.original, self._cache = original, cache
        self._pod: KubeObject | None = None
        if pod := self.read(original).live_pod:
            self._pod = pod.obj

    def read(self, obj: KubeObject) -> Workload:
        """Put `obj` in the workload's place, under the profile that asks for the longest routing lag."""
        cache, key = self._cache, key_of(obj)
        cache.put(obj)
        if self._pod:
            # Only a pod shows what a mesh injects, and the rules ignore one that differs from its template.
            templates = (each["spec"].get("template") for each in (self.original, obj))
            cache.inventory.put(edited(self._pod, differences(*templates)))
        if not (entry := cache.inventory.entry(key)):
            raise EnvironmentFailedError(f"cannot read {key.kind} {key.name}: {cache.malformed[key]}")
        policies = [profile.policy for profile in cache.profiles(key)]
        policy = max(
            policies, key=lambda each: each.shutdown.routing_lag_seconds or 0, default=DEFAULT_POLICY
        )
        return Workload(cache.inventory, entry, policy)
