"""Ways to keep the cache of a large cluster small."""

import zlib
from collections.abc import Iterator, MutableMapping
from typing import Any

from lastcall.model.history import History
from lastcall.objects.inventory.references import Key


def share(value: Any, other: Any) -> Any:
    """Replace each part of `value` that equals the same part of `other` by that. Neither may change later."""
    if type(value) is not type(other):
        return value
    if value == other:
        return other
    if isinstance(value, dict):
        for name in value.keys() & other.keys():
            value[name] = share(value[name], other[name])
    elif isinstance(value, list):
        value[: len(other)] = map(share, value, other, strict=False)
    return value


class PackedHistories(MutableMapping[Key, History]):
    """Kept as compressed JSON, which takes a small part of the memory of the models."""

    def __init__(self) -> None:
        self._packed: dict[Key, bytes] = {}

    def __getitem__(self, key: Key) -> History:
        return History.model_validate_json(zlib.decompress(self._packed[key]))

    def __setitem__(self, key: Key, history: History) -> None:
        self._packed[key] = zlib.compress(history.model_dump_json(exclude_defaults=True).encode(), 1)

    def __delitem__(self, key: Key) -> None:
        del self._packed[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)
