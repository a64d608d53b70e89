import re

from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Option, Setting, value_or_zero
from lastcall.servers.config_files import directives, named_file, yaml_properties
from lastcall.servers.server import Remedy, Server


def _written(container: Container, name: str) -> list[Option]:
    """A setting of each entry point. Traefik reads only the first of a file, flags and variables."""
    pattern = rf"entrypoints\W[^.]+\Wtransport\Wlifecycle\W{name}"
    named = named_file(container, "(?i:--configfile)")
    file = container.files.read(
        *([named] if named else (f"/etc/traefik/traefik.{end}" for end in ("toml", "yaml", "yml")))
    )
    if file and file.name.endswith(".toml"):
        return directives([file], name, r"[ \t]*=([^#\n]*)", re.IGNORECASE)
    if file:
        return [
            Option(f"{name} in {file.name}", text, file.at_line(line))
            for document in yaml_properties(file.text)
            for key, (text, line) in document.items()
            if re.fullmatch(pattern, key, re.IGNORECASE)
        ]
    variable = re.compile("traefik_" + pattern.replace(r"\W", "_"), re.IGNORECASE)
    variables = map(container.variable, filter(variable.fullmatch, container.environment.variables))
    flags = [flag._replace(name=name) for flag in container.flags(re.compile(f"--{pattern}", re.IGNORECASE))]
    return flags or list(filter(None, variables))


def _longest(container: Container, name: str) -> Setting | None:
    return max((each.setting() for each in _written(container, name)), key=value_or_zero, default=None)


SERVER = Server(
    "Traefik",
    "Finishes open requests, within `graceTimeOut` (10 s).",
    Remedy("If requests take over 10 s, raise `transport.lifeCycle.graceTimeOut` of Traefik's entry point."),
    drilled="3.7",
    programs=r"traefik",
    images=r"traefik:.*",
    flags=r"(?i:--entrypoints\..*)",
    variables=r"TRAEFIK_ENTRYPOINTS_.*",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=lambda container: _longest(container, "graceTimeOut"),
    delay=lambda container: _longest(container, "requestAcceptGraceTimeout"),
    set_drain_limit="`graceTimeOut` to {}s",
)
