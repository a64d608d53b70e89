"""What an audit did not see, in one line for each kind of thing. The JSON lists each one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lastcall.model.audit import AuditResult, InputProblem, Unknown
from lastcall.model.plural import count

MOST_NAMED = 3


def describe_unknowns(result: AuditResult) -> Iterator[str]:
    """Each with the workloads that it concerns. A rule's rarer messages share one line."""
    by_rule: dict[str, dict[str, list[Unknown]]] = {}
    for unknown in result.unknowns:
        by_rule.setdefault(unknown.rule, {}).setdefault(unknown.message, []).append(unknown)
    for rule, by_message in by_rule.items():
        groups = sorted(by_message.values(), key=len, reverse=True)
        yield from (f"{_subjects(group)}: {group[0].message} [{rule}]" for group in groups[:MOST_NAMED])
        if rest := [unknown for group in groups[MOST_NAMED:] for unknown in group]:
            yield f"{_subjects(rest)}: {count(len(rest), 'other thing')}, which -o json lists [{rule}]"


def _subjects(unknowns: list[Unknown]) -> str:
    workloads = list(dict.fromkeys((each.workload, each.origin) for each in unknowns))
    name = str(workloads[0][0])
    return f"{name} and {count(len(workloads) - 1, 'other workload')}" if workloads[1:] else name


def shortened(problems: Iterable[InputProblem]) -> Iterator[InputProblem]:
    """Where many have the same reason, the first speaks for all."""
    groups: dict[object, list[InputProblem]] = {}
    for problem in problems:
        groups.setdefault(problem.reason or object(), []).append(problem)
    for first, *others in groups.values():
        if len(others) < MOST_NAMED:
            yield from (first, *others)
        else:
            yield replace(first, message=f"{first.message} (and {len(others):,} more like it)")
