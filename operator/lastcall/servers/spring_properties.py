"""Spring Boot's properties, from its files, variables and flags."""

import re
from collections.abc import Iterator

from lastcall.objects.containers.container import Container, once_per_container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Option
from lastcall.servers.config_files import yaml_properties
from lastcall.servers.property_files import APPLICATION_FILE, Properties, documents, key_of

_READ = re.compile(r"(--|-D)?(?i:spring|server|resilience4j)[._]")


@once_per_container
def properties(container: Container) -> Properties:
    """By `key_of` their names. Flags override variables, and those override files."""
    direct = dict(_direct(container))
    files = [container.files.sources("src/main/resources/application*"), _outside_the_archive(container)]
    written = [
        (named[1], document)
        for group in files
        for file in sorted(group, key=_precedence)
        if (named := APPLICATION_FILE.fullmatch(file.name))
        for document in _documents(container, file)
    ]
    if not written:
        return direct
    active = _merged(written, set()) | direct
    profiles = (active["SPRINGPROFILESACTIVE"].text or "") if "SPRINGPROFILESACTIVE" in active else "default"
    if "SPRINGPROFILESACTIVE" not in direct and container.environment.hides("SPRING_PROFILES_ACTIVE"):
        profiles = ""
    return _merged(written, {each.strip() for each in profiles.split(",")}) | direct


def _precedence(file: File) -> tuple[bool, ...]:
    """A profile's file overrides the plain one, config/ the folder above it, and properties override YAML."""
    return "-" in file.name, "/config/" in file.path, file.name.endswith(".properties")


def _outside_the_archive(container: Container) -> list[File]:
    copied = container.files.find("application*") + container.files.find("config/application*")
    return copied + [file for file in container.files.mounted if file not in copied]


def _merged(written: list[tuple[str | None, Properties]], profiles: set[str]) -> Properties:
    merged: Properties = {}
    for profile, document in written:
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
    for document in documents(container, file, _READ):
        yield {key_of(name): option for name, option in document.items()}
