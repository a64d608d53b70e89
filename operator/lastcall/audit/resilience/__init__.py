"""One file per product. Its `read(workload)` yields the breakers, retries and timeouts that it declares."""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from lastcall.audit.problems import Doubt
from lastcall.audit.resilience_settings import ResilienceSetting
from lastcall.objects.workload import Workload

_READERS = [import_module(f"{__name__}.{module.name}").read for module in iter_modules(__path__)]

G = TypeVar("G", bound=ResilienceSetting)


def declared(workload: Workload, kind: type[G]) -> list[G]:
    if "resilience" not in workload.memo:
        workload.memo["resilience"] = [each for read in _READERS for each in _distinct(read(workload))]
    return [each for each in workload.memo["resilience"] if isinstance(each, kind)]


def _distinct(found: Iterable[ResilienceSetting]) -> Iterable[ResilienceSetting]:
    """Two Services of one workload can lead to the same object."""
    return {each if isinstance(each, Doubt) else (type(each), each.place): each for each in found}.values()
