"""One reader per product. Each file here has `read(workload)`, which yields guards."""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from lastcall.audit.guard import Guard
from lastcall.audit.problems import Doubt
from lastcall.objects.workload import Workload

_READERS = [import_module(f"{__name__}.{module.name}").read for module in iter_modules(__path__)]

G = TypeVar("G", bound=Guard)


def guards(workload: Workload, kind: type[G]) -> list[G]:
    if "guards" not in workload.memo:
        workload.memo["guards"] = [guard for read in _READERS for guard in _distinct(read(workload))]
    return [guard for guard in workload.memo["guards"] if isinstance(guard, kind)]


def _distinct(found: Iterable[Guard]) -> Iterable[Guard]:
    """Two Services of one workload can lead to the same object."""
    return {each if isinstance(each, Doubt) else (type(each), each.place): each for each in found}.values()
