"""Which nodes' clocks are known not to be behind the API server's. Pure."""

from math import inf

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.following.pods import unix_time

SET_BY_KUBELET = ("PodReadyToStartContainers", "Initialized", "ContainersReady")
TRUSTED_SECONDS = 3600
MOST_NODES = 10_000


class NodeClocks:
    """A busy kubelet reports a pod's end many seconds late, which looks just like a clock that is behind.

    One prompt report from the node tells the two apart: the API server stored it in the very second in
    which the kubelet stamped it.
    """

    def __init__(self) -> None:
        self._checked: dict[str, str] = {}

    def see_pod(self, pod: KubeObject) -> None:
        # Both are in UTC and in whole seconds, so their texts are in order.
        writes = pod["metadata"].get("managedFields") or ()
        stored = max((w.get("time", "") for w in writes if w.get("subresource") == "status"), default="")
        conditions = dig(pod, "status", "conditions") or ()
        stamps = (each.get("lastTransitionTime") for each in conditions if each["type"] in SET_BY_KUBELET)
        if (node := pod["spec"].get("nodeName")) and stored and any(stored <= (at or "") for at in stamps):
            self._checked[node] = max(stored, self._checked.pop(node, ""))
            if len(self._checked) > MOST_NODES:
                del self._checked[next(iter(self._checked))]

    def trusted(self, node: str, time: float) -> bool:
        """`time` is by the API server's clock."""
        return time - unix_time(self._checked.get(node), -inf) < TRUSTED_SECONDS
