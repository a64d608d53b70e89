"""Search for the smallest set of changes with which a workload passes two drills. No I/O of its own."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.traffic import RequestSpec
from lastcall.prove.changes import Change, Changes, Reader, changed, with_change
from lastcall.prove.suggestions import open_causes, sleep_for_live_routes, suggestions

CLEAN_ROUNDS = 2
MOST_CHANGES_TRIED = 12

type Drill = Callable[[KubeObject, str], Awaitable[DrillResult]]
"""Drills a copy of this workload, under this title."""


class Round(NamedTuple):
    title: str
    workload: KubeObject
    result: DrillResult


class Search:
    def __init__(self, original: KubeObject, read: Reader, request: RequestSpec, drill: Drill) -> None:
        self.original = original
        self.rounds: list[Round] = []
        self.changes: Changes = ()
        """Those that are proven or, once the search has ended with none, those that helped."""
        self.proven = False
        self.missing_sleep: Change | None = None
        """A sleep that the live routes need, and with which no copy could be drilled."""
        self._read, self._request, self._drill = read, request, drill
        self._gains: dict[Change, tuple[DrillResult, DrillResult]] = {}
        """The drills before and after each change that was tried."""

    async def run(self) -> None:
        changes: Changes = ()
        result = await self._round(changes, "As it is")
        while result.disrupted_at:
            change = self._next_change(changes, result)
            if not change and result.verdict == "pass":
                self.missing_sleep = self._needed_sleep(changes)
                if self.missing_sleep:
                    break
                if await self._passes(changes, "Again, to confirm"):
                    self.changes, self.proven = changes, True
                    await self._remove_needless()
                    return
                result = self.results(changes)[-1]
                change = self._next_change(changes, result)
            if not change or len(self._gains) == MOST_CHANGES_TRIED:
                break
            after = await self._round(with_change(changes, change), change.summary)
            self._gains[change] = result, after
            # A change with which the copy does not even start or roll out is taken back.
            if after.verdict == "pass" or open_causes(after):
                changes, result = with_change(changes, change), after
        await self._keep_what_helped(changes)

    def workload(self, changes: Changes) -> KubeObject:
        return changed(self.original, changes, self._read)

    def results(self, changes: Changes) -> list[DrillResult]:
        """Of the rounds that ran with exactly these changes."""
        workload = self.workload(changes)
        return [each.result for each in self.rounds if each.workload == workload]

    def drops_removed(self, change: Change) -> int | None:
        without = self.results(_without(self.changes, change))
        if self.proven and without:
            before, after = without[-1], self.results(self.changes)[-1]
        else:
            before, after = self._gains[change]
        return max(0, before.dropped - after.dropped) if before.disrupted_at else None

    def _next_change(self, changes: Changes, result: DrillResult) -> Change | None:
        drilled = self.workload(changes)
        workload = self._read(drilled)
        if result.verdict == "pass":
            candidates = [sleep_for_live_routes(workload, result)]
        else:
            candidates = [*suggestions(drilled, workload, result, self._request)]
        untried = (change for change in candidates if change and change not in self._gains)
        return next((each for each in untried if self.workload(with_change(changes, each)) != drilled), None)

    async def _round(self, changes: Changes, title: str) -> DrillResult:
        """One drill, or two where the first ran but was disturbed and so says nothing."""
        workload = self.workload(changes)
        for attempt in (title, "Again, as the last round was inconclusive"):
            result = await self._drill(workload, attempt)
            self.rounds.append(Round(attempt, workload, result))
            if result.verdict != "inconclusive" or open_causes(result) or not result.disrupted_at:
                break
        return result

    async def _passes(self, changes: Changes, title: str) -> bool:
        """Drill until these changes have two clean rounds. One round with a fault rules them out."""
        while True:
            results = self.results(changes)
            if any(each.verdict == "fail" for each in results) or (results and results[-1].verdict != "pass"):
                return False
            if sum(each.verdict == "pass" for each in results) >= CLEAN_ROUNDS:
                return True
            await self._round(changes, title)

    async def _remove_needless(self) -> None:
        for change in self.changes:
            fewer = _without(self.changes, change)
            title = f"Without: {change.summary[0].lower()}{change.summary[1:]}"
            if not change.required and await self._passes(fewer, title) and not self._needed_sleep(fewer):
                self.changes = fewer

    def _needed_sleep(self, passing: Changes) -> Change | None:
        workload = self._read(self.workload(passing))
        return sleep_for_live_routes(workload, self.results(passing)[-1])

    async def _keep_what_helped(self, changes: Changes) -> None:
        helped = tuple(change for change in changes if _helped(change, *self._gains[change]))
        if helped and not self.results(helped):
            await self._round(helped, "With only what helped")
        # A change can end one cause and bring about a worse one.
        after = self.results(helped)[-1]
        if after.disrupted_at and after.dropped <= self.rounds[0].result.dropped:
            self.changes = helped


def _without(changes: Changes, change: Change) -> Changes:
    return tuple(each for each in changes if each != change)


def _helped(change: Change, before: DrillResult, after: DrillResult) -> bool:
    """Whether its cause is gone, or has at most half of the drops that it had."""
    had, left = (
        [each.dropped for each in open_causes(r) if each.cause == change.cause] for r in (before, after)
    )
    return not left or 0 < 2 * sum(left) <= sum(had)
