"""A container's shutdown settings: those of its server, or else those that many programs name alike."""

import re

from lastcall.objects.containers import Container, once_per_container
from lastcall.objects.places import Setting, value_or_zero
from lastcall.servers.catalog import recognise

# Hypercorn and the Cloud SQL proxy, among others.
_DRAIN_FLAG = re.compile(r"--graceful-timeout|--max-sigterm-delay|--?term_timeout")
_DRAIN_VARIABLE = re.compile(r"CSQL_PROXY_MAX_SIGTERM_DELAY")
_DELAY_FLAG = re.compile(r"--?([\w.-]+[.-])?(shutdown-delay(-\w+)?|min-sigterm-delay)", re.I)
_DELAY_VARIABLE = re.compile(r"(\w+_)?(SHUTDOWN_DELAY(_\w+)?|MIN_SIGTERM_DELAY)")
_NAMES_SECONDS = re.compile(r"[_.-](s|secs?|seconds)$", re.I)


def drain_limit(container: Container) -> Setting | None:
    """How long the server is told to wait for open requests. A default that nobody chose is not one."""
    server = recognise(container)
    own = server.drain_limit(container) if server else None
    return own if own and not own.default else container.seconds(_DRAIN_FLAG, _DRAIN_VARIABLE)


@once_per_container
def own_delay(container: Container) -> Setting | None:
    """A setting by which the server keeps accepting requests after its stop signal."""
    delay = _server_delay(container) or container.seconds(_DELAY_FLAG, _DELAY_VARIABLE)
    if delay is None or delay.value == 0 or container.environment.value(delay.name) in ("", "false"):
        return None
    return delay


def own_delay_seconds(container: Container) -> float:
    """That delay if its unit is known, else 0: an unknown program may take a bare number as milliseconds."""
    if delay := _server_delay(container):
        return value_or_zero(delay)
    if not (delay := own_delay(container)):
        return 0
    unit = 1 if _NAMES_SECONDS.search(delay.name) else 0
    return value_or_zero(container.seconds(_DELAY_FLAG, _DELAY_VARIABLE, unit))


def _server_delay(container: Container) -> Setting | None:
    return server.delay(container) if (server := recognise(container)) else None
