"""What well-known servers and workers do at their stop signal, and how to mend each. Pure."""

from lastcall.servers.catalog import SERVERS, recognise, recognise_command, recognise_header, recognise_worker
from lastcall.servers.patches import settings_patch, signal_hook
from lastcall.servers.server import Remedy, Server
from lastcall.servers.settings import drain_limit, likely_drain, own_delay, own_delay_seconds

__all__ = [
    "SERVERS",
    "Remedy",
    "Server",
    "drain_limit",
    "likely_drain",
    "own_delay",
    "own_delay_seconds",
    "recognise",
    "recognise_command",
    "recognise_header",
    "recognise_worker",
    "settings_patch",
    "signal_hook",
]
