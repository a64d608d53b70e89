"""Read and change parsed YAML by path, where a list's item may be picked by its name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lastcall.objects.fields.paths import Path, dig


@dataclass(frozen=True)
class Named:
    """The item of a list that has this name. A patch lists containers in an order of its own."""

    name: str


type NamedPath = tuple[str | int | Named, ...]


def by_name(value: Any, path: Path | NamedPath) -> NamedPath:
    """The path, with each index of a named item replaced by its name."""
    steps: list[str | int | Named] = []
    for step in path:
        inner = None if (key := _key(value, step)) is None else value[key]
        name = dig(inner, "name") if isinstance(step, int) else None
        unique = isinstance(name, str) and sum(dig(item, "name") == name for item in value) == 1
        steps.append(Named(str(name)) if unique else step)
        value = inner
    return tuple(steps)


def existing_part(value: Any, path: NamedPath) -> Path:
    """As much of the path as exists, with indexes for names. It may end at a null."""
    steps: list[str | int] = []
    for step in path:
        if (key := _key(value, step)) is None:
            break
        steps.append(key)
        value = value[key]
    return tuple(steps)


def child(value: Any, *path: str | int | Named) -> Any:
    found = existing_part(value, path)
    return dig(value, *found) if len(found) == len(path) else None


def changed(value: Any, path: NamedPath, new: Any, *, keep_null: bool = False) -> Any:
    """A copy with a field set, or removed if `new` is None. What did not change is shared."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    key = _key(value, step)
    removes = new is None and not keep_null
    if key is None and removes:
        return value
    copy: Any
    if isinstance(step, str):
        copy, key = dict(value) if isinstance(value, dict) else {}, step
        copy.setdefault(key)
    else:
        copy = list(value) if isinstance(value, list) else []
        if key is None:
            key = len(copy)
            copy.append({"name": step.name} if isinstance(step, Named) else None)
    if removes and not rest:
        del copy[key]
    else:
        copy[key] = changed(copy[key], rest, new, keep_null=keep_null)
    return copy


def differences(old: Any, new: Any, path: NamedPath = ()) -> Iterator[tuple[NamedPath, Any]]:
    """The smallest edits that make `old` into `new`. A list changes whole, unless its items have names."""
    if old is new or old == new:
        return
    before, after = _parts(old), _parts(new)
    if after is None or not (before or after):
        yield path, new
        return
    for step in (before or {}) | after:
        yield from differences((before or {}).get(step), after.get(step), (*path, step))


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, list) and all(isinstance(dig(item, "name"), str) for item in value):
        items = {Named(item["name"]): item for item in value}
        return items if value and len(items) == len(value) else None
    return value if isinstance(value, dict) else None


def listed(value: Any, *path: str) -> list[Any]:
    """The list at a path. Anything else counts as an empty one."""
    items = dig(value, *path)
    return items if isinstance(items, list) else []


def mapped(value: Any, *path: str) -> dict[str, Any]:
    """The mapping at a path. Anything else counts as an empty one."""
    items = dig(value, *path)
    return items if isinstance(items, dict) else {}


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each scalar and each empty collection, with its path."""
    if value and isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def _key(value: Any, step: str | int | Named) -> str | int | None:
    if isinstance(step, str):
        return step if isinstance(value, dict) and step in value else None
    if not isinstance(value, list):
        return None
    if isinstance(step, int):
        return step if step < len(value) else None
    return next((index for index, item in enumerate(value) if dig(item, "name") == step.name), None)
