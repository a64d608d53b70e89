"""The `application.properties` and `application.yml` files of Java frameworks."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Option
from lastcall.servers.config_files import yaml_properties

type Properties = dict[str, Option]

APPLICATION_FILE = re.compile(r"application(?:-(.+))?\.(ya?ml|properties)")
"""Its first group is the profile."""
_PROPERTY = re.compile(r"[ \t]*([^\s#!=:]+)[ \t]*[=:][ \t]*(.*)")
_PLACEHOLDER = re.compile(r"\$\{([\w.-]+)(?::([^{}]*))?\}")


def key_of(name: str) -> str:
    """A property may be written in any case, with or without separators between its words."""
    return re.sub(r"[_.\[\]-]", "", name.upper())


def documents(container: Container, file: File, wanted: re.Pattern[str]) -> Iterator[Properties]:
    """Each document's properties whose names start with `wanted`, by their names as written."""
    parse = _java_properties if file.name.endswith("properties") else yaml_properties
    for document in parse(file.text):
        yield {
            name: Option(f"{name} in {file.name}", _resolved(container, text), file.at_line(line))
            for name, (text, line) in document.items()
            if wanted.match(name)
        }


@lru_cache(maxsize=64)
def _java_properties(text: str) -> list[dict[str, tuple[str, int]]]:
    documents: list[dict[str, tuple[str, int]]] = [{}]
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() in ("#---", "!---"):
            documents.append({})
        elif found := _PROPERTY.fullmatch(line.rstrip()):
            documents[-1][found[1]] = found[2], number
    return documents


def _resolved(container: Container, text: str) -> str:
    """Replace `${NAME:default}`, unless the variable may have a value that cannot be seen."""

    def value(found: re.Match[str]) -> str:
        known = container.environment.value(found[1])
        if known is None and (found[2] is None or container.environment.hides(found[1])):
            return found[0]
        return found[2] if known is None else known

    return _PLACEHOLDER.sub(value, text)
