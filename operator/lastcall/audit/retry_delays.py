"""What the rules on backoff and jitter share."""

from collections.abc import Iterator
from typing import Literal

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.resilience import declared
from lastcall.audit.resilience_settings import Retry
from lastcall.objects.workload import Workload


def lacking(
    workload: Workload, quality: Literal["backoff", "jitter"], required: bool, effect: str
) -> Iterator[Problem | Doubt]:
    for retry in declared(workload, Retry):
        present = getattr(retry, quality)
        if retry.active and present is False:
            yield Problem(
                retry.place,
                f"No {quality} is declared for the retries of {retry.source}, so {effect}.",
                f"Turn {quality} on; see {retry.delay_hint}.",
                "error" if required else None,
            )
        elif retry.active and present is None and required:
            yield Doubt(f"whether the retries of {retry.source} have {quality} is unknown")
