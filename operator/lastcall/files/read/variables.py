"""Flux's `${VAR:=default}`."""

import re
from dataclasses import dataclass, field

_VARIABLE = re.compile(r"\$(\$)(?=\{)|\$\{([A-Za-z_]\w*)(?::?[=-]([^{}]*))?\}")
_DISABLED = re.compile(r"""kustomize\.toolkit\.fluxcd\.io/substitute: ["']?disabled""")


@dataclass(frozen=True)
class Variables:
    values: dict[str, str] = field(default_factory=dict)
    complete: bool = False
    """No Secret or other unseen source has more, so a variable with no value and no default is empty."""

    def substitute(self, text: str) -> str:
        return text if "${" not in text or _DISABLED.search(text) else _VARIABLE.sub(self._value, text)

    def _value(self, found: re.Match[str]) -> str:
        escaped, name, default = found.groups()
        if known := escaped or self.values.get(name) or default:
            return known
        return "" if self.complete or name in self.values or default is not None else found[0]
