"""A container's environment variables, as far as the objects show them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.fields.read_fields import LONG_VALUE
from lastcall.objects.inventory.images import ImageConfig, SourceLine
from lastcall.objects.inventory.index import Entry

type ConfigMaps = Callable[[str], Entry | None]

_REFERENCE = re.compile(r"\$\$|\$\(([\w.-]+)\)")
_SHELL_REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-[^}]{0,256})?\})")
_LONGEST_VALUE = 65_536
_FROM_IMAGE = ("image",)


class Variable(NamedTuple):
    value: str | None
    """None: it comes from a Secret, or from something else that cannot be seen."""
    path: Path
    """From the container."""
    line: SourceLine | None = None


class Environment:
    def __init__(
        self,
        container: KubeObject,
        config_maps: ConfigMaps = lambda _: None,
        image: ImageConfig | None = None,
    ) -> None:
        self.variables: dict[str, Variable] = {}
        self._hidden_prefixes: list[str] = []
        for index, source in enumerate(container.get("envFrom") or ()):
            self._import(source, ("envFrom", index), config_maps)
        for index, variable in enumerate(container.get("env") or ()):
            value: str | None
            if reference := dig(variable, "valueFrom", "configMapKeyRef"):
                value = _setting(dig(_data(config_maps(reference.get("name", ""))), reference.get("key", "")))
            else:
                value = None if "valueFrom" in variable else self.expand(variable.get("value") or "")
            self.variables[variable.get("name", "")] = Variable(value, ("env", index))
        for name, ((value,), line) in image.variables.items() if image else ():
            self.variables.setdefault(name, Variable(value, _FROM_IMAGE, line))

    def _import(self, source: KubeObject, path: Path, config_maps: ConfigMaps) -> None:
        prefix, name = source.get("prefix", ""), dig(source, "configMapRef", "name")
        data = _data(config_maps(name)) if name else None
        if data is None:
            self._hidden_prefixes.append(prefix)
        for key, value in (data or {}).items():
            self.variables[prefix + key] = Variable(_setting(value), path)

    def value(self, name: str) -> str | None:
        variable = self.variables.get(name)
        return variable.value if variable else None

    def hides(self, name: str) -> bool:
        """Whether the variable may have a value that cannot be seen."""
        if name in self.variables:
            return self.variables[name].value is None
        return name.startswith(tuple(self._hidden_prefixes))

    def expand(self, text: str) -> str:
        """Replace `$(NAME)` as the kubelet does. What is not known stays as it is."""
        return self._replace(_REFERENCE, text)

    def expand_in_shell(self, text: str) -> str:
        return self._replace(_SHELL_REFERENCE, text)

    def _replace(self, pattern: re.Pattern[str], text: str) -> str:
        if "$" not in text:
            return text
        room = _LONGEST_VALUE

        def replacement(reference: re.Match[str]) -> str:
            nonlocal room
            if reference.lastindex is None:
                return "$"
            name = reference[reference.lastindex]
            value = self.value(name)
            # The kubelet does not know the image's variables.
            if value and pattern is _REFERENCE and self.variables[name].path == _FROM_IMAGE:
                value = None
            # Variables that refer to each other could otherwise double in length with each one.
            room -= len(value or "")
            return value if value and room > 0 else reference[0]

        return pattern.sub(replacement, text)


def _data(config_map: Entry | None) -> dict[str, str] | None:
    return config_map.obj.get("data", {}) if config_map else None


def _setting(value: str | None) -> str | None:
    return None if value == LONG_VALUE else value
