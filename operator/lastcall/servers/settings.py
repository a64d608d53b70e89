"""A container's shutdown settings: those of its server, or else those that many programs name alike."""

import re

from lastcall.objects.containers.container import Container, once_per_container
from lastcall.objects.fields.paths import milliseconds, number
from lastcall.objects.inventory.places import Setting, value_or_zero
from lastcall.servers.catalog import recognise

# Hypercorn and the Cloud SQL proxy, among others.
_DRAIN_FLAG = re.compile(r"--graceful-timeout|--max-sigterm-delay|--?term_timeout")
_DRAIN_VARIABLE = re.compile(r"CSQL_PROXY_MAX_SIGTERM_DELAY")
_DELAY_FLAG = re.compile(r"--?([\w.-]+[.-])?(shutdown-delay(-\w+)?|min-sigterm-delay)", re.I)
_DELAY_VARIABLE = re.compile(r"(\w+_)?(SHUTDOWN_DELAY(_\w+)?|MIN_SIGTERM_DELAY)")
# An application's own, which may mean something else.
_TIMEOUT_FLAG = re.compile(r"--?([\w.-]+[.-])?(shutdown|drain)-timeout(-\w+)?")
_TIMEOUT_VARIABLE = re.compile(
    r"(\w+_)?((SHUTDOWN|DRAIN|GRACEFUL)_TIMEOUT|SHUTDOWN_GRACE(_PERIOD)?)(_(S|SECS?|SECONDS|MS|MILLIS\w*))?"
)
_NAMES_SECONDS = re.compile(r"[_.-](s|secs?|seconds)$", re.I)
_NAMES_MILLISECONDS = re.compile(r"[_.-](ms|millis\w*)$", re.I)


def drain_limit(container: Container) -> Setting | None:
    """How long the server is told to wait for its work. A default that nobody chose is not one."""
    server = recognise(container)
    own = server.drain_limit(container) if server else None
    return own if own and not own.default else container.seconds(_DRAIN_FLAG, _DRAIN_VARIABLE)


def likely_drain(container: Container) -> Setting | None:
    """What suggests how long a container with no drain limit takes to stop.

    That is a job's time limit, the default after which a worker hands its jobs back, or a timeout of the
    application's own.
    """
    if server := recognise(container):
        limit = server.drain_limit(container) if server.hand_back_seconds else server.job_limit(container)
        if limit:
            return limit
    if not (option := container.option(_TIMEOUT_FLAG, _TIMEOUT_VARIABLE)):
        return None
    if _NAMES_MILLISECONDS.search(option.name):
        return option.setting(milliseconds)
    setting = option.setting()
    # With no unit it may be milliseconds. Below a thousand, it would hardly be.
    if not _NAMES_SECONDS.search(option.name) and (number(option.text) or 0) >= 1000:
        return setting._replace(value=None)
    return setting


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
