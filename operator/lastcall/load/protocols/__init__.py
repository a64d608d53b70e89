"""Each file here defines one protocol, named like the file. It is imported only when it is used."""

from importlib import import_module

from lastcall.load.connections.connection import Connection
from lastcall.model.traffic import Protocol


def connection_type(protocol: Protocol) -> type[Connection]:
    found: type[Connection] = import_module(f"{__name__}.{protocol}").CONNECTION
    return found
