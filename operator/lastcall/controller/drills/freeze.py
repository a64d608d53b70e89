"""The switch that stops all drills: a ConfigMap that no installer owns, so no upgrade undoes it."""

from collections.abc import Callable

from lastcall.controller.metrics import FROZEN
from lastcall.kube.client import Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import CONFIG_MAPS
from lastcall.model.base import KubeObject
from lastcall.objects.inventory.index import Key


class Freeze:
    def __init__(self, kube: Kube, name: str, on_change: Callable[[], None]) -> None:
        self._kube, self._on_change = kube, on_change
        self._query = {"fieldSelector": f"metadata.name={name}"}
        self._switch: KubeObject | None = None
        self.informer = Informer(
            kube, CONFIG_MAPS, kube.namespace, self._changed, lambda _: on_change(), **self._query
        )
        FROZEN.set_function(lambda: bool(self.reason))

    @property
    def reason(self) -> str | None:
        """Why drills are frozen, if they are. They are also frozen while the ConfigMap cannot be read."""
        if self.informer.problem:
            return f"the freeze switch cannot be read: {self.informer.problem}"
        return _reason(self._switch) if self._switch else None

    async def reason_now(self) -> str | None:
        """Like `reason`, but read from the API server, since a watch can lag."""
        switches = await self._kube.items(CONFIG_MAPS, self._kube.namespace, **self._query)
        return _reason(switches[0]) if switches else None

    def _changed(self, _: Key, switch: KubeObject | None) -> None:
        self._switch = switch
        self._on_change()


def _reason(switch: KubeObject) -> str:
    why = switch.get("data", {}).get("reason")
    return f"all drills are frozen ({why})" if why else "all drills are frozen"
