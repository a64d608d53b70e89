"""Every result that a report can be made from."""

from typing import get_args

from lastcall.model.audit import AuditResult
from lastcall.model.breaker import BreakerResult
from lastcall.model.drill import DrillResult, LoadResult
from lastcall.model.prove import ProofsResult, ProveResult

Result = AuditResult | DrillResult | LoadResult | BreakerResult | ProveResult | ProofsResult

RESULT_TYPES: dict[str, type[Result]] = {
    get_args(each.__annotations__["kind"])[0]: each for each in get_args(Result)
}
"""By the value of their `kind`."""
