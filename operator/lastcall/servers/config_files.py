"""Read single settings from servers' configuration files."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.fields.paths import duration
from lastcall.objects.inventory.places import Option, Setting

_MOST_FILES = 100
_MOST_VALUES = 20_000


def directives(files: Iterable[File], name: str, value: str, flags: int = 0) -> list[Option]:
    """Each line that starts with a setting's name. `value` is a pattern for the rest, with one group."""
    pattern = re.compile(rf"^[ \t]*{name}{value}", re.MULTILINE | flags)
    return [
        Option(f"{name} in {file.name}", found[1].strip().strip("\"'"), file.at_offset(found.start()))
        for file in files
        for found in pattern.finditer(file.text)
    ]


def without_comments(file: File) -> File:
    """The file with spaces in place of its `#` comments."""
    return file._replace(text=re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), file.text))


def statements(files: Iterable[File], name: str) -> list[Option]:
    """Each `name value` of a format with braces, as nginx's, Caddy's and CoreDNS's, wherever on a line."""
    pattern = re.compile(rf"(?:^|(?<=[;{{}}\s])){name}[ \t]+((?:\$?\{{[^\s{{}}]*\}}|[^\s;}}])+)")
    return [
        Option(f"{name} in {file.name}", found[1].strip("\"'"), file.at_offset(found.start()))
        for file in files
        for found in pattern.finditer(without_comments(file).text)
    ]


def with_includes(
    container: Container, files: list[File], includes: Callable[[File], list[str]]
) -> list[File]:
    """The files, followed by those that they include."""
    found = {file.path: file for file in files}
    queue = list(files)
    while queue and len(found) < _MOST_FILES:
        new = {
            each.path: each
            for path in includes(queue.pop(0))[:_MOST_FILES]
            for each in container.files.find(path)
        }
        queue += (each for path, each in new.items() if path not in found)
        found |= new
    return list(found.values())


def named_file(container: Container, flag: str, *, last: bool = False) -> str | None:
    """The path that a flag such as `-c` gives to the server itself. Of several, the first or the `last`."""
    argv = container.launch.argv
    for index, word in list(enumerate(argv))[:: -1 if last else 1]:
        name, joined, value = word.partition("=")
        if re.fullmatch(flag, name):
            return value if joined else "".join(argv[index + 1 : index + 2])
    return None


def last_seconds(options: list[Option], unit: float = 1) -> Setting | None:
    return options[-1].setting(lambda value: duration(value, unit)) if options else None


def limit(setting: Setting | None) -> Setting | None:
    """For a setting in which 0 means "no limit"."""
    return None if setting and setting.value == 0 else setting


def flag_limit(container: Container, *names: str) -> Setting | None:
    """The seconds of the first of these flags that is given, where 0 means "no limit"."""
    flag = next((each for name in names for each in container.flags(re.compile(name))), None)
    return limit(flag.setting()) if flag else None


def ruby_environment(container: Container, *variables: str) -> str | None:
    """What Puma and Sidekiq take from `-e`, or else from the first of these variables."""
    values = map(container.environment.value, variables)
    return named_file(container, "-e|--environment") or next(filter(None, values), None)


@lru_cache(maxsize=64)
def yaml_properties(text: str) -> tuple[dict[str, tuple[str, int]], ...]:
    """Each document's values by dotted name, with their lines. Nothing for a file that is not YAML."""
    import yaml

    try:
        # The C loader would overflow its stack on deep nesting, where this one raises.
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
        return tuple(
            dict(pair for pair, _ in zip(_flatten(each, ""), range(_MOST_VALUES), strict=False) if pair[1][1])
            for each in documents
        )
    except yaml.YAMLError, RecursionError:
        return ()


def _flatten(node: Any, name: str) -> Iterator[tuple[str, tuple[str, int]]]:
    """Mappings and lists are given too, with line 0, so that the caller's limit counts their aliases."""
    if node.id == "scalar":
        yield name, (node.value, node.start_mark.line + 1)
        return
    yield name, ("", 0)
    for index, item in enumerate(node.value):
        key, value = (item[0].value, item[1]) if node.id == "mapping" else (index, item)
        yield from _flatten(value, name if key == "<<" else f"{name}.{key}".removeprefix("."))
