"""Tells whether a reply that has no length was cut, from the earlier replies to the same request. Pure."""

from dataclasses import dataclass
from math import inf

ENOUGH_REPLIES = 3
# A new pod can answer with a shorter text, and so only a reply that also ends this much too soon is a drop.
TOO_SOON_SECONDS = 0.05
TOO_SOON_SHARE = 0.7


@dataclass
class UnsizedReplies:
    count: int = 0
    smallest: float = inf
    largest: float = 0
    quickest: float = inf

    def is_cut(self, size: int, seconds: float) -> bool:
        """Whether all the others had one size, and this one is smaller and ended sooner."""
        alike = self.count >= ENOUGH_REPLIES and self.smallest == self.largest
        return alike and size < self.smallest and seconds < self.quickest - TOO_SOON_SECONDS

    def may_be_cut(self, size: int, seconds: float) -> bool:
        if self.count and self.smallest == self.largest == size:
            return False
        return size < self.smallest or seconds < TOO_SOON_SHARE * self.quickest

    def add(self, size: int, seconds: float) -> None:
        if not self.count or size >= self.smallest or seconds >= self.quickest - TOO_SOON_SECONDS:
            self.count += 1
            self.smallest, self.largest = min(self.smallest, size), max(self.largest, size)
            self.quickest = min(self.quickest, seconds)
