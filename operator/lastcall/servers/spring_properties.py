"""Spring Boot's properties, from its files, variables and flags."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lastcall.objects.container_files import File
from lastcall.objects.containers import Container, once_per_container
from lastcall.objects.places import Option
from lastcall.servers.config_files import yaml_properties

type Properties = dict[str, Option]

_FILE = re.compile(r"application(?:-(.+))?\.(ya?ml|properties)")
_READ = re.compile(r"(--|-D)?(?i:spring|server|resilience4j)[._]")
_PROPERTY = re.compile(r"[ \t]*([^\s#!=:]+)[ \t]*[=:][ \t]*(.*)")
_PLACEHOLDER = re.compile(r"\$\{([\w.-]+)(?::([^{}]*))?\}")


def key_of(name: str) -> str:
    """Spring takes a property in any case, with or without separators between its words."""
    return re.sub(r"[_.\[\]-]", "", name.upper())


@once_per_container
def properties(container: Container) -> Properties:
    """By `key_of` their names. Flags override variables, and those override files."""
    direct = dict(_direct(container))
    files = [container.files.sources("src/main/resources/application*"), _outside_the_archive(container)]
    documents = [
        (named[1], document)
        for group in files
        # A profile's file overrides the plain one.
        for file in sorted(group, key=lambda file: "-" in file.name)
        if (named := _FILE.fullmatch(file.name))
        for document in _documents(container, file)
    ]
    if not documents:
        return direct
    active = _merged(documents, set()) | direct
    profiles = (active["SPRINGPROFILESACTIVE"].text or "") if "SPRINGPROFILESACTIVE" in active else "default"
    if "SPRINGPROFILESACTIVE" not in direct and container.environment.hides("SPRING_PROFILES_ACTIVE"):
        profiles = ""
    return _merged(documents, {each.strip() for each in profiles.split(",")}) | direct


def _outside_the_archive(container: Container) -> list[File]:
    copied = container.files.find("application*") + container.files.find("config/application*")
    return copied + [file for file in container.files.mounted if file not in copied]


def _merged(documents: list[tuple[str | None, Properties]], profiles: set[str]) -> Properties:
    merged: Properties = {}
    for profile, document in documents:
        condition = document.get("SPRINGCONFIGACTIVATEONPROFILE") or document.get("SPRINGPROFILES")
        if (profile is None or profile in profiles) and (
            condition is None or _holds(condition.text or "", profiles)
        ):
            merged |= document
    return merged


def _holds(condition: str, profiles: set[str]) -> bool:
    def term(text: str) -> bool:
        return (text.strip(" !()") in profiles) != ("!" in text)

    return any(all(map(term, part.split("&"))) for part in re.split(r"[,|]", condition))


def _direct(container: Container) -> Iterator[tuple[str, Option]]:
    for name in filter(_READ.match, container.environment.variables):
        if option := container.variable(name):
            yield key_of(name), option
    if inline := container.variable("SPRING_APPLICATION_JSON"):
        for document in yaml_properties(inline.text or ""):
            yield from (
                (key_of(name), Option(name, text, inline.place)) for name, (text, _) in document.items()
            )
    for word, place in container.words:
        name, joined, text = word.partition("=")
        if joined and name.startswith("-") and _READ.match(name):
            yield key_of(name[2:]), Option(name, text, place)


def _documents(container: Container, file: File) -> Iterator[Properties]:
    for document in (
        _java_properties(file.text) if file.name.endswith("properties") else yaml_properties(file.text)
    ):
        yield {
            key_of(name): Option(f"{name} in {file.name}", _resolved(container, text), file.at_line(line))
            for name, (text, line) in document.items()
            if _READ.match(name)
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
