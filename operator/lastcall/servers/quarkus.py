import posixpath
import re

from lastcall.objects.containers.container import Container, once_per_container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Option, Setting, value_or_zero
from lastcall.servers.config_files import named_file
from lastcall.servers.property_files import APPLICATION_FILE, Properties, documents, key_of
from lastcall.servers.server import USUAL_DRAIN_SECONDS, Remedy, Server

_TIMEOUT, _DELAY, _DELAY_ENABLED = (
    f"quarkus.shutdown.{each}" for each in ("timeout", "delay", "delay-enabled")
)
_VARIABLE = "QUARKUS_SHUTDOWN_TIMEOUT"
_READ = re.compile(r"(%[\w,-]+\.)?quarkus\.")


def _direct(container: Container, name: str) -> Option | None:
    """A system property, or else a variable."""
    flag = next(container.flags(re.compile(f"-D{re.escape(name)}")), None)
    return flag or container.variable(re.sub(r"\W", "_", name).upper())


def _read(container: Container, files: list[File]) -> Properties:
    """The active profile's files and lines override the plain ones."""
    chosen = _direct(container, "quarkus.profile")
    profiles = (chosen.text or "").split(",") if chosen else ["prod"]
    merged: Properties = {}
    for file in sorted(files, key=lambda file: ("-" in file.name, file.name)):
        if not (named := APPLICATION_FILE.fullmatch(file.name)) or named[1] not in (None, *profiles):
            continue
        for document in documents(container, file, _READ):
            for name, option in sorted(document.items(), key=lambda item: item[0].startswith("%")):
                owners, _, plain = name[1:].partition(".") if name.startswith("%") else ("", "", name)
                if not owners or set(owners.split(",")) & set(profiles):
                    merged[key_of(plain)] = option
    return merged


@once_per_container
def _packed(container: Container) -> list[File]:
    return container.files.sources("src/main/resources/application*")


@once_per_container
def _beside_the_jar(container: Container) -> list[File]:
    folder = posixpath.dirname(named_file(container, "-jar") or "")
    return container.files.find(posixpath.join(folder, "config/application*"))


def _option(container: Container, name: str) -> Option | None:
    if direct := _direct(container, name):
        return direct
    for files in (container.files.find("config/application*"), _packed(container)):
        if option := _read(container, files).get(key_of(name)):
            return option
    # Quarkus reads `config/` of the working directory only. This file counts if the build packed it too.
    stray = _read(container, _beside_the_jar(container)).get(key_of(name))
    return stray._replace(text=None) if stray else None


def _drain_limit(container: Container) -> Setting | None:
    """Unlike other servers' defaults, its 0 counts, wherever the application's own properties can be seen."""
    if option := _option(container, _TIMEOUT):
        return option.setting()
    files = _packed(container) or [
        each for each in _beside_the_jar(container) if each not in container.files.mounted
    ]
    hidden = (
        container.environment.hides(_VARIABLE)
        or container.files.hides("config")
        or _option(container, "quarkus.config.locations")
    )
    place = files[0].place if files else container.place.at("image")
    return Setting(_TIMEOUT, 0 if files and not hidden else None, place, default=True)


def _delay(container: Container) -> Setting | None:
    """It waits only if the switch was on when the application was built."""
    if not (option := _option(container, _DELAY)):
        return None
    switch = _read(container, _packed(container)).get(key_of(_DELAY_ENABLED))
    if switch and (switch.text or "").lower() == "true":
        return option.setting()
    # Whoever sets the switch elsewhere may have given it to the build as well.
    is_off = _packed(container) and not _option(container, _DELAY_ENABLED)
    return Setting(option.name, 0 if is_off else None, option.place)


SERVER = Server(
    "Quarkus",
    "Cuts open requests, until `quarkus.shutdown.timeout` is set. "
    "`quarkus.shutdown.delay` can replace the sleep, if `delay-enabled` was set for the build.",
    # Only replies to requests that began after the signal say `Connection: close`, and it goes on reading
    # requests for a moment after the last open one has ended.
    Remedy(
        f"Set `{_VARIABLE}={USUAL_DRAIN_SECONDS}s`. As Quarkus exits it can still cut a request on a "
        "kept-alive connection, so also build it with a delay longer than its slowest request:",
        variables={_VARIABLE: f"{USUAL_DRAIN_SECONDS}s"},
        lines=f"{_DELAY_ENABLED}=true\n{_DELAY}=5s",
        language="properties",
    ),
    drilled="3.38",
    programs=r"quarkus-run\.jar|io\.quarkus\.bootstrap\.runner\.QuarkusEntryPoint",
    images=r".*quarkus.*",
    variables=r"QUARKUS_(?!PORT|SERVICE_).*",
    flags=r"-Dquarkus\..*",
    has_files=lambda container: _read(container, _packed(container)),
    drains_at=("SIGTERM", "SIGINT"),
    adapt=lambda remedy, container: Remedy() if value_or_zero(_drain_limit(container)) else remedy,
    drain_limit=_drain_limit,
    delay=_delay,
    set_drain_limit="`quarkus.shutdown.timeout={}s`",
)
