"""Try many regular expressions in one match, which is several times faster than one after another."""

import re
from collections.abc import Iterable


def alternatives(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches what any of the patterns matches. An empty pattern matches nothing."""
    return re.compile("|".join(f"(?P<n{index}>{each})" for index, each in enumerate(patterns) if each))


def matched_alternative(match: re.Match[str]) -> int:
    """The index of the first pattern that matched."""
    return int(str(match.lastgroup)[1:])
