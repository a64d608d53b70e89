"""Why requests were dropped. Each cause is defined in the file of its name."""

from importlib import import_module

from lastcall.drill.cause import CauseRule
from lastcall.model.checks import CauseName

CAUSES: dict[CauseName, CauseRule] = {
    name: import_module(f"{__name__}.{name.name.lower()}").CAUSE for name in sorted(CauseName)
}
