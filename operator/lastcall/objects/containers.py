"""One container of a workload, with what its command and environment declare."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from lastcall.model.base import KubeObject
from lastcall.objects import shell
from lastcall.objects.environment import ConfigMaps, Environment
from lastcall.objects.fields import Path, dig, duration
from lastcall.objects.hooks import read_hook
from lastcall.objects.places import Place, Setting
from lastcall.objects.roles import Role, role_of

PROBES = ("readinessProbe", "livenessProbe", "startupProbe")
# Names of ports that are only scraped or probed.
NOT_REQUESTS = re.compile(
    r"metric|(^|-)(prom|prometheus|monitoring|telemetry|exporter|stats|pprof|debug|jmx|healthz?)(-|$)"
)

_SERVER = re.compile(r"\b(fpm|uwsgi|gunicorn|uvicorn|hypercorn|puma)(\b|\d)")
_OPTION_VARIABLES = ("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "JAVA_OPTS", "GUNICORN_CMD_ARGS")


def long_running(pod_spec: KubeObject) -> Iterator[tuple[Path, KubeObject]]:
    """The regular containers and native sidecars, each with its path in the pod's spec."""
    for field in ("containers", "initContainers"):
        for index, spec in enumerate(pod_spec.get(field, ())):
            if field == "containers" or spec.get("restartPolicy") == "Always":
                yield (field, index), spec


class Container:
    def __init__(self, spec: KubeObject, place: Place, config_maps: ConfigMaps) -> None:
        self.spec = spec
        self.place = place
        self.name: str = spec.get("name", "")
        self.image: str = spec.get("image", "")
        self.native = "initContainers" in place.path
        """A native sidecar: it gets its signal after the other containers have exited."""
        self.environment = Environment(spec, config_maps)
        self.hook = read_hook(spec, self.environment)
        self.hook_place = place.at("lifecycle", "preStop")
        self.ports: list[KubeObject] = spec.get("ports", [])

    @cached_property
    def role(self) -> Role:
        program = shell.basename(dig(self.spec, "command", 0) or "")
        ports = frozenset(port.get("containerPort", 0) for port in self.ports)
        return role_of(self.name, self.image, program, ports)

    @property
    def is_main(self) -> bool:
        """Whether it can be what the pod is there for, and is no mere sidecar."""
        return self.role in ("app", "front", "store", "pooler")

    @cached_property
    def argv(self) -> list[tuple[str, Path]]:
        return [
            (self.environment.expand(word), (field, index))
            for field in ("command", "args")
            for index, word in enumerate(self.spec.get(field, ()))
        ]

    @cached_property
    def words(self) -> list[tuple[str, Path]]:
        """Every word that reaches the server as an option, the weightiest last."""
        variables = self.environment.variables
        texts = [
            (variables[name].value or "", variables[name].path)
            for name in _OPTION_VARIABLES
            if name in variables
        ]
        script = shell.script_index([word for word, _ in self.argv])
        for index, (text, path) in enumerate(self.argv):
            if index == script:
                commands = shell.parse(self.environment.expand_in_shell(text)) or ()
                text = " ".join(word for command in commands for word in command.words)
            texts.append((text, path))
        return [(word, path) for text, path in texts for word in text.split()]

    @property
    def takes_requests(self) -> bool:
        by_port = any(not NOT_REQUESTS.search(port.get("name", "")) for port in self.ports)
        return by_port or any(map(_SERVER.search, (self.image, *(word for word, _ in self.argv))))

    def declared_port(self, port: int | str) -> KubeObject | None:
        field = "name" if isinstance(port, str) else "containerPort"
        return next((declared for declared in self.ports if declared.get(field) == port), None)

    def probe(self, name: str) -> tuple[int | str, Path] | None:
        """The port of the pod that a probe connects to."""
        for action, settings in self.spec.get(name, {}).items():
            if "port" in settings and "host" not in settings:
                return settings["port"], (name, action, "port")
        return None

    def mentions_port(self, port: int) -> bool:
        pattern = re.compile(rf"(?<!\d){port}(?!\d)")
        values = (variable.value or "" for variable in self.environment.variables.values())
        return any(map(pattern.search, (*values, *(word for word, _ in self.argv))))

    def variable_setting(self, name: str, parse: Callable[[object], float | None]) -> Setting | None:
        variable = self.environment.variables.get(name)
        if not name or variable is None:
            return None
        value, seen = parse(variable.value), variable.value is not None and "$" not in variable.value
        return Setting(name, value, self.place.at(*variable.path), unreadable=seen and value is None)

    def seconds(self, flag: re.Pattern[str], variable: re.Pattern[str], unit: float = 1) -> Setting | None:
        """A duration that an option or else a variable sets; `unit` is that of a bare number."""
        for index in reversed(range(len(self.words))):
            word, path = self.words[index]
            name, joined, value = word.partition("=")
            if flag.fullmatch(name):
                value = value if joined else dig(self.words, index + 1, 0)
                return Setting(name, duration(value, unit), self.place.at(*path))
        name = next(filter(variable.fullmatch, self.environment.variables), "")
        return self.variable_setting(name, lambda value: duration(value, unit))
