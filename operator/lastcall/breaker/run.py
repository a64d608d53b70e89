"""Runs a breaker test: start the service, run the experiment, clean up and judge."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import PurePath

from lastcall.breaker.experiment import Experiment
from lastcall.breaker.harness import Harness, NotListeningError
from lastcall.breaker.options import BreakerOptions
from lastcall.breaker.recording import Recording
from lastcall.breaker.requirements import Requirements
from lastcall.breaker.result import build_result
from lastcall.drill.running.waiting import run_unless_stopped
from lastcall.model.breaker import BreakerResult
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.policy import BreakerPolicy


async def run_breaker(
    options: BreakerOptions,
    policy: BreakerPolicy | None,
    announce: Callable[[str], None],
    interrupt: asyncio.Event,
) -> BreakerResult:
    """Calls `announce` at each step. An interrupt or a failure of the environment ends the test early."""
    requirements, recording, started_at = Requirements.of(policy), Recording(), datetime.now(UTC)
    harness = Harness(options, recording)
    async with harness.running():
        if not await run_unless_stopped(_experiment(harness, requirements, announce), interrupt):
            recording.stopped = "the run was interrupted"
    return build_result(recording, requirements.policy, PurePath(options.command[0]).name, started_at)


async def _experiment(harness: Harness, requirements: Requirements, announce: Callable[[str], None]) -> None:
    recording = harness.recording
    try:
        await Experiment(harness, requirements, announce).run()
    except EnvironmentFailedError as error:
        recording.stopped = str(error)
        if await harness.process.wait(timeout=1 if isinstance(error, NotListeningError) else 0):
            recording.stopped = f"the service exited with code {harness.process.exit_code}"
            if recording.of("outage"):
                recording.crash = f"exited while the dependency was {recording.dependency_states[-1][1]}"
        # Shown, but kept out of the result: reports are shared, and a service may print secrets.
        if tail := harness.process.tail():
            announce(f"the end of the service's output:\n{tail}")
