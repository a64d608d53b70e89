"""The experiment that finds the smallest patch. No I/O of its own.

Copies run in waves. The first has the workload as it is, which is the control, and with the patch that the
audit predicts. Later ones try what a repeated fault suggests, and then the patch without each of its changes.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from lastcall.audit.guard import Standing, objection
from lastcall.model.base import KubeObject
from lastcall.model.checks import CauseName
from lastcall.model.drill import DrillResult
from lastcall.model.traffic import RequestSpec
from lastcall.prove.arm import ROUNDS, ROUNDS_IN_DOUBT, Arm, Round
from lastcall.prove.changes import Change, Changes, Reader, changed, in_order, with_changes, without
from lastcall.prove.suggestions import Suggester

# One mended fault can uncover the next, as `exec` does a missing sleep.
MOST_STEPS = 5
# A sleep or a grace period that has grown this often will not be enough when it grows again.
MOST_TRIES_OF_A_SLOT = 3


class Trial(NamedTuple):
    """A round that is yet to run."""

    number: int
    title: str
    workload: KubeObject


type Wave = Callable[[list[Trial]], Awaitable[list[DrillResult]]]
"""Drills a copy for each trial, side by side."""


@dataclass
class StoppedError(Exception):
    """A wave raises it when no further round is of use."""

    reasons: list[str]
    finished: list[tuple[Trial, DrillResult]]
    """The rounds of that wave that are worth showing."""


class Search:
    def __init__(self, original: KubeObject, read: Reader, request: RequestSpec, wave: Wave) -> None:
        self.original = original
        self.rounds: list[Round] = []
        self.changes: Changes = ()
        """Those that are proven or, if there are none, those that helped."""
        self.refused: dict[Change, str] = {}
        """What the guard objects to in the real workload."""
        self.missing_sleep: Change | None = None
        """A sleep that the live routes need, and with which no copy passed."""
        self._read, self._request, self._wave = read, request, wave
        self._arms: list[Arm] = []
        self._known: dict[Changes, KubeObject] = {}
        self._standing = Standing.of([read(original)])
        self._tried: set[Change] = set()
        self.control = self.arm((), "As it is")

    def workload(self, changes: Changes) -> KubeObject:
        if changes not in self._known:
            self._known[changes] = changed(self.original, changes, self._read)
        return self._known[changes]

    def arm(self, changes: Changes, title: str = "") -> Arm:
        """Changes that give the same workload share one."""
        workload = self.workload(changes)
        if not (arm := next((each for each in self._arms if each.workload == workload), None)):
            self._arms.append(arm := Arm(workload, ""))
        if not arm.rounds:
            arm.title = title or arm.title or "; ".join(each.summary for each in changes)
        return arm

    async def run(self) -> None:
        predicted = self._allowed((), self._suggester(()).predicted())
        await self._run_wave([self.control, self.arm(predicted)])
        await self._settle(self.control)
        changes: Changes = ()
        if self.control.faults:
            changes = await self._mend(predicted)
        if self.arm(changes).is_clean:
            changes = await self._cover_live_routes(changes)
        if self.arm(changes).is_clean:
            changes = await self._leave_out_needless(changes)
        self.changes = changes if self.arm(changes).is_clean else await self._keep_what_helped(changes)

    async def _mend(self, predicted: Changes) -> Changes:
        """Start from the prediction, or else afresh if that made things worse."""
        self._tried.update(predicted)
        await self._settle(self.arm(predicted))
        changes = await self._follow_faults(predicted) if self.arm(predicted).restarted else ()
        before, left = ({each.cause.cause for each in self.arm(c).faults} for c in ((), changes))
        if predicted and (not changes or CauseName.HOOK_FAILED in left - before):
            self._tried.clear()
            return await self._follow_faults(())
        return changes

    async def _follow_faults(self, changes: Changes) -> Changes:
        for _ in range(MOST_STEPS):
            base = self.arm(changes)
            if not (slots := self._alternatives(changes)):
                break
            # The rounds that suggested a change cannot also be its only control.
            base.least = max(base.least, 2 * ROUNDS)
            ranks = range(max(map(len, slots)))
            options = [self._allowed(changes, (each[min(n, len(each) - 1)] for each in slots)) for n in ranks]
            await self._settle(base, *map(self.arm, options))
            if len(slots) > 1 and not any(self.arm(each).restarted for each in options):
                options = [self._allowed(changes, each[:1]) for each in slots]
                await self._settle(*map(self.arm, options))
            usable = [each for each in options if self.arm(each).restarted]
            if not base.faults or not usable:
                break
            changes = min(usable, key=lambda each: _rank(self.arm(each)))
        return changes

    def _alternatives(self, changes: Changes) -> list[list[Change]]:
        """For each slot, the untried changes that this arm's faults suggest."""
        suggester, arm = self._suggester(changes), self.arm(changes)
        suggested = [each for fault in arm.faults for each in suggester.for_fault(fault.cause, fault.result)]
        tries = Counter(each.slot for each in self._tried)
        slots = defaultdict(list)
        for change in dict.fromkeys(suggested):
            is_new = change not in self._tried and tries[change.slot] < MOST_TRIES_OF_A_SLOT
            if is_new and self.workload(with_changes(changes, change)) != arm.workload:
                slots[change.slot].append(change)
                self._tried.add(change)
        return [each for each in slots.values() if self._allowed(changes, each[:1]) != changes]

    async def _cover_live_routes(self, changes: Changes) -> Changes:
        if not (sleep := self._sleep_for_live_routes(changes)):
            return changes
        longer = self._allowed(changes, [sleep])
        await self._settle(self.arm(longer))
        if self.arm(longer).is_clean and not self._sleep_for_live_routes(longer):
            return longer
        self.missing_sleep = sleep
        return changes

    async def _leave_out_needless(self, changes: Changes) -> Changes:
        while changes and self.arm(changes).is_clean:
            titles = {each: f"Without: {each.summary[0].lower()}{each.summary[1:]}" for each in changes}
            controls = {each: self.arm(without(changes, each), titles[each]) for each in changes}
            await self._settle(*controls.values())
            needless = [each for each in changes if not self._is_needed(each, changes)]
            if not needless:
                # A fault that comes and goes may only have stayed away.
                if any(each.faults and not each.always_fails for each in controls.values()):
                    self.arm(changes).least = ROUNDS_IN_DOUBT
                    await self._settle(self.arm(changes))
                break
            fewer = without(changes, *needless)
            await self._settle(self.arm(fewer))
            changes = fewer if self._suffices(fewer) else without(changes, needless[0])
        return changes

    def _is_needed(self, change: Change, changes: Changes) -> bool:
        rest = without(changes, change)
        arm = self.arm(rest)
        if arm.is_clean:
            return not self._suffices(rest)
        return bool(arm.faults) or not any(each.result.verdict == "pass" for each in arm.rounds)

    def _suffices(self, changes: Changes) -> bool:
        return (
            self.arm(changes).is_clean
            and not self._sleep_for_live_routes(changes)
            and not self._objection(changes)
        )

    async def _keep_what_helped(self, changes: Changes) -> Changes:
        """Of changes that are no proof, those whose fault other arms repeated and theirs did not."""
        last = self.arm(changes)
        mended = {fault.cause.cause for arm in self._arms for fault in arm.faults if last.has_mended(fault)}
        helped = tuple(each for each in changes if each.cause in mended)
        if not self.control.faults or self._objection(helped):
            return ()
        await self._settle(arm := self.arm(helped, "With only what helped"))
        if arm.is_clean:
            return await self._leave_out_needless(await self._cover_live_routes(helped))
        # A change can end one cause and bring about a worse one.
        return helped if arm.restarted and arm.dropped <= self.control.dropped else ()

    def _sleep_for_live_routes(self, passing: Changes) -> Change | None:
        return self._suggester(passing).for_live_routes(self.arm(passing).telling[-1].result)

    def _suggester(self, changes: Changes) -> Suggester:
        obj = self.workload(changes)
        workload = self._read(obj)
        return Suggester(obj, workload, Standing.of([workload]).found, self._request)

    def _allowed(self, changes: Changes, new: Iterable[Change]) -> Changes:
        """Add those of the new changes that change something, and that the guard lets through."""
        added = in_order(new)
        contested = self._objection(whole := with_changes(changes, *added))
        if contested:
            # One change can lay bare a finding that the audit knows how to mend too.
            with_those = with_changes((), *self._suggester(whole).predicted(), *added)
            if not self._objection(with_changes(changes, *with_those)):
                added, contested = with_those, None
        for change in added:
            more = with_changes(changes, change)
            if self.workload(more) == self.workload(changes):
                continue
            if reason := contested and self._objection(more):
                self.refused[change] = reason
            else:
                changes = more
        return changes

    def _objection(self, changes: Changes) -> str | None:
        return objection(self._standing, Standing.of([self._read(self.workload(changes))]))

    async def _settle(self, *arms: Arm) -> None:
        while any(arm.wanted for arm in arms):
            await self._run_wave(arms)

    async def _run_wave(self, arms: Iterable[Arm]) -> None:
        wanting = [arm for arm in dict.fromkeys(arms) for _ in range(arm.wanted)]
        trials = [Trial(n, arm.title, arm.workload) for n, arm in enumerate(wanting, len(self.rounds) + 1)]
        try:
            self._record(zip(trials, await self._wave(trials), strict=True))
        except StoppedError as error:
            self._record(error.finished)
            raise

    def _record(self, finished: Iterable[tuple[Trial, DrillResult]]) -> None:
        for trial, result in finished:
            self.rounds.append(done := Round(len(self.rounds) + 1, trial.title, result))
            next(arm for arm in self._arms if arm.workload == trial.workload).rounds.append(done)


def _rank(arm: Arm) -> tuple[bool, int, float]:
    """Lower is better. Of clean arms the first wins, since it has the likeliest changes."""
    return not arm.is_clean, len(arm.faults), 0 if arm.is_clean else arm.dropped
