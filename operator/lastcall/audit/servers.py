"""The shutdown settings of well-known servers."""

import re

from lastcall.objects.containers import Container
from lastcall.objects.places import Setting, value_or_zero

# gunicorn, uvicorn, .NET and the Cloud SQL proxy
_DRAIN_FLAG = re.compile(
    r"--graceful-timeout|--timeout-graceful-shutdown|--shutdownTimeoutSeconds|--max-sigterm-delay|--?term_timeout"
)
_DRAIN_VARIABLE = re.compile(
    r"UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN|(DOTNET|ASPNETCORE)_SHUTDOWNTIMEOUTSECONDS|CSQL_PROXY_MAX_SIGTERM_DELAY",
    re.I,
)
_SPRING_FLAG = re.compile(r"(--|-D)spring\.lifecycle\.timeout-?per-?shutdown-?phase", re.I)
_SPRING_VARIABLE = re.compile(r"spring[_.]lifecycle[_.]timeout[_-]?per[_-]?shutdown[_-]?phase", re.I)
_DELAY_FLAG = re.compile(
    r"--?([\w.-]+[.-])?(shutdown-delay(-\w+)?|requestAcceptGraceTimeout|min-sigterm-delay)", re.I
)
_DELAY_VARIABLE = re.compile(r"(\w+_)?(SHUTDOWN_DELAY(_\w+)?|REQUESTACCEPTGRACETIMEOUT|MIN_SIGTERM_DELAY)")
_NAMES_SECONDS = re.compile(r"[_.-](s|secs?|seconds)$", re.I)


def drain_limit(container: Container) -> Setting | None:
    """How long the server is told to wait for open requests. A default that nobody chose is not one."""
    limit = container.seconds(_DRAIN_FLAG, _DRAIN_VARIABLE)
    if limit or (container.environment.value("SERVER_SHUTDOWN") or "").lower() == "immediate":
        return limit
    return container.seconds(_SPRING_FLAG, _SPRING_VARIABLE, unit=0.001)


def own_delay(container: Container) -> Setting | None:
    """A setting by which the server keeps accepting requests after its stop signal."""
    delay = container.seconds(_DELAY_FLAG, _DELAY_VARIABLE)
    if delay is None or delay.value == 0 or container.environment.value(delay.name) in ("", "false"):
        return None
    return delay


def own_delay_seconds(container: Container) -> float:
    """That delay if its name or value gives the unit, else 0: a bare number may be milliseconds."""
    if not (delay := own_delay(container)):
        return 0
    unit = 1 if _NAMES_SECONDS.search(delay.name) else 0
    return value_or_zero(container.seconds(_DELAY_FLAG, _DELAY_VARIABLE, unit))
