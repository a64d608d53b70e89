"""One file per product. Its `read(workload)` yields the breakers, retries and timeouts that it declares."""

from importlib import import_module
from pkgutil import iter_modules

from lastcall.audit.problems import Doubt
from lastcall.audit.resilience_settings import ResilienceSetting
from lastcall.objects.workload import Workload

_READERS = [import_module(f"{__name__}.{module.name}").read for module in iter_modules(__path__)]


def declared[T: ResilienceSetting](workload: Workload, kind: type[T]) -> list[T]:
    if "resilience" not in workload.memo:
        # Two Services of one workload can lead to the same object.
        distinct = {
            each if isinstance(each, Doubt) else (read, type(each), each.place): each
            for read in _READERS
            for each in read(workload)
        }
        workload.memo["resilience"] = list(distinct.values())
    return [each for each in workload.memo["resilience"] if isinstance(each, kind)]
