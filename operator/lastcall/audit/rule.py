"""What a rule is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Literal

from lastcall.audit.problems import Doubt, Problem
from lastcall.model.audit import Severity
from lastcall.objects.workload import Workload

Group = Literal["Shutdown", "Routing", "Rollout", "Breakers and retries", "Drills"]
type Check = Callable[[Workload], Iterable[Problem | Doubt]]


@dataclass(frozen=True)
class Rule:
    name: str
    group: Group
    severity: Severity
    """Its usual severity; the explanation names the exceptions."""
    summary: str
    explanation: str
    check: Check
    needs: tuple[str, ...]
    """Kinds whose absence it rests on. It is skipped where they could not be read."""


def rule(group: Group, severity: Severity, needs: tuple[str, ...] = ()) -> Callable[[Check], Rule]:
    """The function's name is the rule's; its docstring is the summary and then the explanation."""

    def define(check: Check) -> Rule:
        summary, _, explanation = cleandoc(check.__doc__ or "").partition("\n\n")
        name = check.__name__.replace("_", "-")
        return Rule(name, group, severity, summary, explanation, check, needs)

    return define
