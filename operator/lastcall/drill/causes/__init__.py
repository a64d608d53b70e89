"""Why requests were dropped. Each file here defines one cause, named like the file."""

from importlib import import_module
from pkgutil import iter_modules

from lastcall.drill.cause import CauseRule

CAUSES: dict[str, CauseRule] = {
    module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}").CAUSE
    for module in iter_modules(__path__)
}
