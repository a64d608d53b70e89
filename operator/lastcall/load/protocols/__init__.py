"""Each file here defines one protocol, named like the file. It is imported only when it is used."""

from importlib import import_module
from pkgutil import iter_modules

from lastcall.load.connection import Connection
from lastcall.model.errors import InputError

PROTOCOLS = tuple(module.name for module in iter_modules(__path__))


def known_protocol(name: str) -> str:
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol {name!r}: choose from {', '.join(PROTOCOLS)}")
    return name


def connection_type(protocol: str) -> type[Connection]:
    found: type[Connection] = import_module(f"{__name__}.{known_protocol(protocol)}").CONNECTION
    return found
