"""Why requests were dropped. Each file here defines one cause, named like the file."""

from importlib import import_module
from pkgutil import iter_modules

from lastcall.drill.cause import CauseRule
from lastcall.model.checks import CauseName

CAUSES: dict[CauseName, CauseRule] = {
    CauseName[module.name.upper()]: import_module(f"{__name__}.{module.name}").CAUSE
    for module in iter_modules(__path__)
}
