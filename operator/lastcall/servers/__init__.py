"""What well-known servers do at their stop signal, and how to mend each. Pure, with one file per server."""

from lastcall.servers.catalog import SERVERS, recognise, recognise_command, recognise_header
from lastcall.servers.patches import settings_patch, signal_hook
from lastcall.servers.server import Remedy, Server
from lastcall.servers.settings import drain_limit, own_delay, own_delay_seconds

__all__ = [
    "SERVERS",
    "Remedy",
    "Server",
    "drain_limit",
    "own_delay",
    "own_delay_seconds",
    "recognise",
    "recognise_command",
    "recognise_header",
    "settings_patch",
    "signal_hook",
]
