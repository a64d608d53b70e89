"""Find the values of a chart that make a change, by trying likely ones with Helm."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from lastcall.files.edit.editing import Change, Left, yaml_lines
from lastcall.files.edit.harm import has_two_handlers
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.helm import Templated, read_mapping
from lastcall.files.render.tools import on_all_cores
from lastcall.objects.fields.values import Named, NamedPath, changed, child, leaves

type Edits = dict[NamedPath, Any]

_MOST_TRIES = 4
_REFERENCE = re.compile(r"\.Values((?:\.\w+)+)")
_INNER_REFERENCE = re.compile(r"[\s({](?:\$\w+)?((?:\.[a-z]\w*)+)")
_ABOVE_THE_FIELD = ("spec", "template", "containers", "initContainers")
_SLEEP = ("lifecycle", "preStop", "sleep", "seconds")
# These say too little to be looked for in the name of a value.
_VAGUE = ("sleep", "seconds", "exec", "type", "value")


def chart_advice(changes: Sequence[Change], options: RenderOptions) -> list[Left]:
    return on_all_cores(lambda change: _advice(change, options), changes, options)


def _advice(change: Change, options: RenderOptions) -> Left:
    written = change.written
    assert isinstance(written, Templated)
    fields: dict[NamedPath, Edits] = {}
    for path, value in change.edits.items():
        depth = next(
            n for n, step in enumerate(path) if isinstance(step, str) and step not in _ABOVE_THE_FIELD
        )
        fields.setdefault(path[: depth + 1], {})[path] = value
    values: Edits = {}
    lines: Edits = {}
    for field, edits in fields.items():
        tries = islice(_candidates(written, field, edits), _MOST_TRIES)
        if found := next((each for each in tries if _works(written, values | each, edits, options)), None):
            values |= found
        else:
            lines |= edits
    parts = [f"# Set these values for {written.deployed_by}:\n{yaml_lines(values)}"] if values else []
    if lines:
        parts.append(
            f"# No value was found for these lines. Add them to {written.file}:\n{yaml_lines(lines)}"
        )
    return Left(
        written.locate(change.field), f"{written.read_only}. {change.advice}".rstrip(), "\n".join(parts)
    )


def _candidates(written: Templated, field: NamedPath, edits: Edits) -> Iterator[Edits]:
    """Values whose names are like the field's. Those that the template uses come first."""
    template, chart, keys = written.place
    source = written.tree.source(template) if template else None
    used = [tuple(each.split(".")[1:]) for each in _REFERENCE.findall(source.text if source else "")]
    defaults = read_mapping(written.tree, chart / "values.yaml")
    paths = (path[:end] for path, _ in leaves(defaults) for end in range(1, len(path) + 1))
    known = [path for path in dict.fromkeys([*used, *paths]) if all(isinstance(step, str) for step in path)]
    names = [written.written_name, *(step.name for step in field if isinstance(step, Named))]
    words = re.sub(r"\W", "", " ".join(names)).lower()
    # In a `range` over the values, the template says `$each.lifecycle` for the entry of this workload.
    entries = [p for p in known if str(p[-1]).lower() in words and isinstance(child(defaults, *p), dict)]
    inner = dict.fromkeys(_INNER_REFERENCE.findall(source.text if source else ""))
    used += ((*entry, *each.split(".")[1:]) for entry in entries for each in inner)
    known = [*dict.fromkeys([*known, *used])]
    known.sort(key=lambda p: (p not in used, -sum(str(step).lower() in words for step in p[:-1]), len(p)))
    (first, value), *_ = edits.items()
    for path in known:
        name = str(path[-1]).lower()
        for depth in range(len(field), len(first) + 1):
            step = str(first[depth - 1])
            if step not in _VAGUE and step.lower().removesuffix("seconds") in name:
                if (
                    all(each[:depth] == first[:depth] for each in edits)
                    and type(child(defaults, *path)) is not bool
                ):
                    if type(child(defaults, *path)) is int and type(value) is int:
                        yield {(*keys, *path): value}
                    else:
                        yield {(*keys, *path, *each[depth:]): new for each, new in edits.items()}
                break
        else:
            is_sleep = first[-4:] == _SLEEP and re.search("sleep|prestop", "".join(map(str, path)).lower())
            if is_sleep and type(child(defaults, *path)) is int:
                yield {(*keys, *path): value}


def _works(written: Templated, values: Edits, edits: Edits, options: RenderOptions) -> bool:
    nested: Any = {}
    for path, value in values.items():
        nested = changed(nested, path, value, keep_null=True)
    chart = replace(written.chart, values=[*written.chart.values, json.dumps(nested)])
    objects = [each.obj for each in chart.render(written.tree, options).objects]
    same = (
        obj
        for obj in objects
        if (obj.get("kind"), child(obj, "metadata", "name")) == (written.obj["kind"], written.written_name)
    )
    done = any(all(_has(obj, path, value) for path, value in edits.items()) for obj in same)
    return done and not any(map(has_two_handlers, objects))


def _has(obj: Any, path: NamedPath, value: Any) -> bool:
    if path[-4:] == _SLEEP and isinstance(command := child(obj, *path[:-2], "exec", "command"), list):
        return bool(re.search(rf"\bsleep {value}\b", " ".join(map(str, command))))
    return bool(child(obj, *path) == value)
