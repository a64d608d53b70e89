"""Quote a finding's line only as far as the audit judged it, since the rest may hold a secret."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lastcall.audit.problems import Problem
from lastcall.audit.redaction import HIDDEN
from lastcall.objects.fields.paths import Path, dig

_WORD = re.compile(r"""[^\s"'`\[\]{}(),:=;]+""")
# What may follow the last word. Anything more could be a password made of punctuation.
_CLOSING = re.compile(r""":?["']?[\]} ]{0,8},?""")
# The words of a container's fields, a JSON patch, a Helm template and a Dockerfile.
_SYNTAX = re.compile(
    r"-|name|kind|image|lifecycle|preStop|exec|command|args|sleep|seconds|(/bin/)?(ba)?sh|-c"
    r"|op|add|remove|replace|path|value|count|\$?\.(Values\.[\w.]+)?|to(Json|Yaml)|CMD|ENTRYPOINT|STOPSIGNAL|ENV"
)


def excerpt(line: str | None, problem: Problem, names: Iterable[str] = ()) -> str | None:
    """The line up to the first word that the finding does not state itself. `names` may be shown too."""
    if not line:
        return None
    entry, path, _ = problem.place
    value = dig(entry.obj, *path)
    shown = str(value).lower() if isinstance(value, int) else str(value) if path[-1:] == ("image",) else ""
    # Many workloads have the same line, and names are seldom on it.
    present = (
        name for name in (*names, problem.container, entry.key.kind, entry.key.name) if name and name in line
    )
    return _cut(line, problem.message, (*path, *_WORD.findall(shown), *present))


@lru_cache(maxsize=1024)
def _cut(line: str, message: str, stated: Path) -> str | None:
    said, end = {*stated, *(word.removesuffix(".") for word in _WORD.findall(message))}, 0
    for word in _WORD.finditer(line):
        if word[0] not in said and not _SYNTAX.fullmatch(word[0]):
            break
        end = word.end()
    if not line[:end].strip(" -"):
        return None
    if _CLOSING.fullmatch(line, end):
        return line
    closed = line.startswith((":", '"', "'"), end)
    return f"{line[: end + closed]} {HIDDEN}"
