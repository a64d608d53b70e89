"""A change to a workload in each of its forms.

A change is a set of edits, each a path and a value. `edited` makes them, `differences` finds them again, and
all else here only writes them down: as a strategic merge patch, a YAML snippet or a `kubectl patch` command.
"""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from lastcall.audit.problems import Edit
from lastcall.audit.redaction import redacted
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.fields.values import Named, NamedPath, by_name, changed
from lastcall.objects.inventory.index import Entry, Key

type Edits = Iterable[tuple[Path | NamedPath, Any]]
"""None removes a field."""

_MERGED_BY_NAME = ("containers", "initContainers", "env")
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*", re.I)
_needs_no_quotes = lru_cache(maxsize=256)(_PLAIN.fullmatch)


def edited(obj: KubeObject, edits: Edits) -> KubeObject:
    """A copy with the edits. What did not change is shared."""
    for path, value in edits:
        obj = changed(obj, path, value)
    return obj


def as_patch(edits: Edits, obj: KubeObject | None = None) -> KubeObject:
    """A strategic merge patch. `obj` gives the names of the containers that the edits only number."""
    patch: KubeObject = {}
    for path, value in edits:
        patch = changed(patch, by_name(obj, path) if obj else path, value, keep_null=True)
    return patch


def edits_in(patch: KubeObject, path: NamedPath = ()) -> Iterator[tuple[NamedPath, Any]]:
    """The reverse of `as_patch`."""
    for key, value in patch.items():
        if key in _MERGED_BY_NAME and isinstance(value, list):
            for item in value:
                fields = {field: each for field, each in item.items() if field != "name"}
                yield from edits_in(fields, (*path, key, Named(item["name"])))
        elif isinstance(value, dict) and value:
            yield from edits_in(value, (*path, key))
        else:
            yield (*path, key), value


def owner(entry: Entry) -> str | None:
    """What would undo a patch to the live object."""
    labels, notes = entry.labels, entry.annotations
    for group, kind in (("helm", "HelmRelease"), ("kustomize", "Kustomization")):
        if name := labels.get(f"{group}.toolkit.fluxcd.io/name"):
            return f"Flux {kind} {labels.get(f'{group}.toolkit.fluxcd.io/namespace', '')}/{name}"
    tracked = notes.get("argocd.argoproj.io/tracking-id", "").partition(":")[0]
    if name := tracked or labels.get("argocd.argoproj.io/instance"):
        return f"Argo CD application {name}"
    if name := notes.get("meta.helm.sh/release-name"):
        return f"Helm release {name}"
    if labels.get("app.kubernetes.io/managed-by") == "Helm" and "app.kubernetes.io/instance" in labels:
        return f"Helm release {labels['app.kubernetes.io/instance']}"
    return None


def snippet(entry: Entry, edits: Sequence[Edit]) -> str:
    """The edits as YAML, without the words that they repeat from a container's own command."""
    if all(value is None or type(value) is int for _, value in edits):
        return _snippet_of_numbers(tuple((by_name(entry.obj, path), value) for path, value in edits))
    patch = as_patch(edits, entry.obj)
    has_command = any(isinstance(edit.value, list) for edit in edits)
    return "\n".join(block_lines(redacted(patch, entry.obj) if has_command else patch))


@lru_cache(maxsize=256)
def _snippet_of_numbers(edits: tuple[tuple[NamedPath, int | None], ...]) -> str:
    """Most findings ask for the same few sleeps and grace periods."""
    return "\n".join(block_lines(as_patch(edits)))


def command(entry: Entry, edits: Sequence[Edit]) -> str | None:
    """The `kubectl patch` for the edits, unless it would repeat words that may be secret."""
    patch = as_patch(edits, entry.obj)
    if redacted(patch, entry.obj) != patch:
        return None
    if entry.key.kind == "Rollout":
        # A custom resource has no merge keys, so a merge patch would replace the list of containers.
        return patch_command(entry.key, list(_json_patch(entry.obj, edits)))
    return patch_command(entry.key, patch)


def patch_command(key: Key, patch: KubeObject | list[KubeObject]) -> str:
    """The `kubectl patch` for a strategic merge patch, or for the list of a JSON patch."""
    words = ["kubectl", "patch", f"{key.kind.lower()}/{key.name}", "-n", key.namespace]
    words += ["--type=json"] if isinstance(patch, list) else []
    return shlex.join([*words, "-p", json.dumps(patch, separators=(",", ":"))])


def block_lines(mapping: KubeObject, step: str = "  ", indent: str = "") -> list[str]:
    lines = []
    for key, value in mapping.items():
        head = f"{indent}{scalar_text(key)}:"
        if isinstance(value, dict) and value:
            lines += [head, *block_lines(value, step, indent + step)]
        elif isinstance(value, list) and value and all(isinstance(item, dict) and item for item in value):
            lines.append(head)
            for item in value:
                first, *rest = block_lines(item, step, indent + "  ")
                lines += [f"{indent}- {first.lstrip()}", *rest]
        else:
            lines.append(f"{head} {scalar_text(value)}")
    return lines


def scalar_text(value: Any) -> str:
    if type(value) is int or (isinstance(value, str) and _needs_no_quotes(value)):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _json_patch(obj: KubeObject, edits: Iterable[Edit]) -> Iterator[KubeObject]:
    for path, value in edits:
        # An operation can add only the first field on its path that does not exist.
        while dig(obj, *path[:-1]) is None:
            path, value = path[:-1], {path[-1]: value}
        obj = changed(obj, path, value)
        yield (
            {"op": "remove", "path": _pointer(path)}
            if value is None
            else {"op": "add", "path": _pointer(path), "value": value}
        )


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
