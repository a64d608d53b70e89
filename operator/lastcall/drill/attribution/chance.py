"""Whether drops gather around the rollout more than background errors would."""

import math
from collections.abc import Iterable
from itertools import pairwise

from lastcall.drill.recording.record import Span

NEGLIGIBLE = 1e-12
BURST_GAP = 0.1


def covered(spans: Iterable[Span]) -> float:
    """The total time that the spans cover, counting overlaps once."""
    length, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        length += max(0, end - max(start, reached))
        reached = max(reached, end)
    return length


def count_bursts(times: Iterable[float], gap: float = BURST_GAP) -> int:
    return sum(later - earlier > gap for earlier, later in pairwise([-math.inf, *sorted(times)]))


def chance_of_clustering(inside: int, inside_seconds: float, outside: int, outside_seconds: float) -> float:
    """The chance that evenly spread errors put this many inside, or more: a binomial tail."""
    if outside_seconds <= 0 or inside * outside_seconds <= outside * inside_seconds:
        return 1
    if inside_seconds <= 0:
        return 0
    errors = inside + outside
    share = inside_seconds / (inside_seconds + outside_seconds)
    chance = 0.0
    for count in range(inside, errors + 1):
        ways = math.lgamma(errors + 1) - math.lgamma(count + 1) - math.lgamma(errors - count + 1)
        term = math.exp(ways + count * math.log(share) + (errors - count) * math.log1p(-share))
        chance += term
        if term < NEGLIGIBLE:
            break
    return min(1, chance)
