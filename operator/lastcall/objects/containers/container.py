"""One container of a workload, with what its command and environment declare."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial, wraps
from typing import Any, Self

from lastcall.model.base import KubeObject
from lastcall.objects.containers import shell
from lastcall.objects.containers.environment import Environment
from lastcall.objects.containers.files import ContainerFiles
from lastcall.objects.containers.hooks import read_hook
from lastcall.objects.containers.launch import Launch, Word, follow
from lastcall.objects.containers.roles import Role, role_of
from lastcall.objects.fields.paths import Path, dig, duration
from lastcall.objects.inventory.images import Instruction, image_by_name, signal_name, split_image
from lastcall.objects.inventory.index import Entry, Key, View
from lastcall.objects.inventory.places import Option, Place, Setting

PROBES = ("readinessProbe", "livenessProbe", "startupProbe")
# Names of ports that are only scraped or probed.
NOT_REQUESTS = re.compile(
    r"metric|(^|-)(prom|prometheus|monitoring|telemetry|exporter|stats|pprof|debug|jmx|healthz?)(-|$)"
)

_SERVER = re.compile(r"\b(fpm|uwsgi|gunicorn|uvicorn|hypercorn|puma)(\b|\d)")
_OPTION_VARIABLES = (
    "JDK_JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS",
    "JAVA_OPTS",
    "JAVA_OPTS_APPEND",
    "GUNICORN_CMD_ARGS",
)


def once_per_container[T](read: Callable[[Container], T]) -> Callable[[Container], T]:
    """Keep a function's result with the container, since many rules ask the same of it."""

    @wraps(read)
    def remembered(container: Container) -> T:
        if read not in container.memo:
            container.memo[read] = read(container)
        result: T = container.memo[read]
        return result

    return remembered


def long_running(pod_spec: KubeObject) -> Iterator[tuple[Path, KubeObject]]:
    """The regular containers and native sidecars, each with its path in the pod's spec."""
    for field in ("containers", "initContainers"):
        for index, spec in enumerate(pod_spec.get(field, ())):
            if field == "containers" or spec.get("restartPolicy") == "Always":
                yield (field, index), spec


def _config_map(view: View | None, namespace: str, name: str) -> Entry | None:
    return view.get(Key("ConfigMap", namespace, name)) if view else None


class Container:
    def __init__(self, spec: KubeObject, place: Place, view: View | None = None) -> None:
        self.spec = spec
        self.place = place
        self.name: str = spec.get("name", "")
        self.image: str = spec.get("image", "")
        self.native = "initContainers" in place.path
        """A native sidecar: it gets its signal after the other containers have exited."""
        self.image_config = (view and view.images(self.image)) or image_by_name(self.image)
        # Not a method: `files` would then refer back to the container, and only the collector could free it.
        self.config_map = partial(_config_map, view, place.entry.key.namespace)
        self.files = ContainerFiles(spec, place, self.image_config, self.config_map)
        self.environment = Environment(spec, self.config_map, self.image_config)
        self.hook = read_hook(spec, self.environment, self._runs, self.files)
        self.ports: list[KubeObject] = spec.get("ports", [])
        self.memo: dict[object, Any] = {}

    @classmethod
    def alone(cls, spec: KubeObject) -> Self:
        """A container with no workload around it, and so with no ConfigMap."""
        return cls(spec, Place(Entry(Key("Pod", "", ""), {})))

    @property
    def hook_place(self) -> Place:
        return self.place.at("lifecycle", "preStop")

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
    def command_line(self) -> list[Word]:
        """What the runtime starts: `command` or else ENTRYPOINT, then `args` or else CMD."""
        image, own = self.image_config, [Word(text, self.place.at(*path)) for text, path in self.argv]
        if self.spec.get("command"):
            return own
        return self._from_image(image.entrypoint) + (own or self._from_image(image.cmd))

    @cached_property
    def launch(self) -> Launch:
        return follow(self.command_line, self.files, self.environment)

    @property
    def stop_signal(self) -> Option | None:
        """None if it is up to an image that was not read."""
        if written := dig(self.spec, "lifecycle", "stopSignal"):
            return Option(
                "lifecycle.stopSignal", signal_name(written), self.place.at("lifecycle", "stopSignal")
            )
        words = self._from_image(self.image_config.stop_signal)
        return Option("STOPSIGNAL", signal_name(words[0].text), words[0].place) if words else None

    @cached_property
    def words(self) -> list[Word]:
        """Every word that reaches the server as an option. A later one overrides an earlier one."""
        options = filter(None, map(self.variable, _OPTION_VARIABLES))
        texts = [(option.text or "", option.place) for option in options]
        script = shell.script_index([word.text for word in self.command_line])
        for index, (text, place) in enumerate(self.command_line):
            if index == script:
                commands = shell.parse(self.environment.expand_in_shell(text)) or ()
                text = " ".join(word for command in commands for word in command.words)
            texts.append((text, place))
        # What a start script's file adds.
        if not {word.place for word in self.launch.command} <= {word.place for word in self.command_line}:
            texts += self.launch.command
        return [Word(word, place) for text, place in texts for word in text.split()]

    @property
    def takes_requests(self) -> bool:
        by_port = any(not NOT_REQUESTS.search(port.get("name", "")) for port in self.ports)
        return by_port or any(map(_SERVER.search, (self.image, *(word for word, _ in self.argv))))

    def declared_port(self, port: int | str) -> KubeObject | None:
        field = "name" if isinstance(port, str) else "containerPort"
        for declared in self.ports:
            if declared.get(field) == port:
                return declared
        return None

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

    def variable(self, name: str) -> Option | None:
        if not name or (variable := self.environment.variables.get(name)) is None:
            return None
        return Option(name, variable.value, self.place.at(*variable.path)._replace(line=variable.line))

    def variable_setting(self, name: str, parse: Callable[[object], float | None]) -> Setting | None:
        return option.setting(parse) if (option := self.variable(name)) else None

    def flags(self, flag: re.Pattern[str]) -> Iterator[Option]:
        """Each `--flag=value` or `--flag value` with such a name, the one that counts first."""
        for index in reversed(range(len(self.words))):
            name, joined, value = self.words[index].text.partition("=")
            if flag.fullmatch(name):
                yield Option(
                    name, value if joined else dig(self.words, index + 1, 0), self.words[index].place
                )

    def option(self, flag: re.Pattern[str], variable: re.Pattern[str]) -> Option | None:
        """What a flag or else a variable sets."""
        found = next(self.flags(flag), None)
        return found or self.variable(next(filter(variable.fullmatch, self.environment.variables), ""))

    def seconds(self, flag: re.Pattern[str], variable: re.Pattern[str], unit: float = 1) -> Setting | None:
        """The same as a duration; `unit` is that of a bare number."""
        option = self.option(flag, variable)
        return option.setting(lambda value: duration(value, unit)) if option else None

    def _runs(self, program: str) -> bool:
        """Whether the command or the image names this program as the server."""
        return program in (self.launch.program, split_image(self.image)[0].rpartition("/")[2])

    def _from_image(self, instruction: Instruction | None) -> list[Word]:
        if instruction is None:
            return []
        return [
            Word(text, self.place.at("image")._replace(line=instruction.line)) for text in instruction.words
        ]
