"""Runs several drills at once, where that cannot change a verdict."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from lastcall.ci.targets import Target
from lastcall.model.checks import CauseName
from lastcall.model.drill import DrillResult

type Drill = Callable[[Target], Awaitable[DrillResult]]
# A pod that loses a dependency answers with errors, answers late, or stops being ready. It does not do these.
OWN_OUTCOMES = {"refused", "reset", "cut-body", "unreachable"}


def may_be_disturbed(result: DrillResult) -> bool:
    """Whether the restart of a dependency, or a machine that was busy, could explain this result."""
    if result.verdict != "fail":
        return result.verdict == "inconclusive"
    own = sum(count for outcome, count in result.by_outcome.items() if outcome in OWN_OUTCOMES)
    causes = {cause.cause for cause in result.causes if cause.fails}
    if causes & {CauseName.KILLED_AT_DEADLINE, CauseName.HOOK_FAILED}:
        return False
    return own <= result.max_dropped or bool(causes & {CauseName.NO_ENDPOINTS, CauseName.UNEXPLAINED})


async def drill_all(targets: Sequence[Target], drill: Drill, at_once: int) -> None:
    """Workloads that are known to call each other take turns.

    A call can be hidden in an image, so a drill that had company and may have suffered is run again alone.
    """
    waiting = list(targets)
    running: dict[asyncio.Task[DrillResult], Target] = {}
    had_company: set[str] = set()
    again: list[Target] = []
    try:
        while waiting or running:
            for target in list(waiting):
                if len(running) < at_once and not any(map(target.conflicts_with, running.values())):
                    waiting.remove(target)
                    running[asyncio.ensure_future(drill(target))] = target
            if len(running) > 1:
                had_company.update(target.name for target in running.values())
            finished, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in finished:
                target = running.pop(task)
                if may_be_disturbed(task.result()) and target.name in had_company:
                    again.append(target)
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    for target in again:
        await drill(target)
