"""The application's own environment variables, by the names that a profile gives."""

from collections.abc import Iterator

from lastcall.audit.problems import Doubt
from lastcall.audit.resilience_settings import Breaker, ResilienceSetting, Retry, Timeout
from lastcall.model.policy import Bound, BreakerPolicy
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import duration, milliseconds, number
from lastcall.objects.inventory.places import Setting
from lastcall.objects.workload import Workload

_OFF = ("", "false", "no", "off", "none")


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    policy = workload.policy.breaker
    if policy.variable_names:
        for container in workload.containers:
            yield from _settings(container, policy)


def _settings(container: Container, policy: BreakerPolicy) -> Iterator[ResilienceSetting]:
    source = f"container {container.name}"
    threshold = _count(container, policy.failure_threshold)
    open_seconds = _seconds(container, policy.open_seconds)
    trial_calls = _count(container, policy.half_open_calls)
    if first := threshold or open_seconds or trial_calls:
        # Where the profile names the threshold, that variable is what turns the breaker on.
        can_trip = bool(threshold) or not _variable(policy.failure_threshold)
        yield Breaker(first.place, threshold, open_seconds, trial_calls, can_trip)
    if attempts := _count(container, policy.attempts):
        yield Retry(
            attempts.place,
            source,
            "application",
            attempts,
            backoff=_switch(container, policy.backoff_env),
            jitter=_switch(container, policy.jitter_env),
            delay_hint=" and ".join(filter(None, (policy.backoff_env, policy.jitter_env))),
        )
    if limit := _seconds(container, policy.timeout_seconds):
        yield Timeout(limit.place, source, limit)
    environment = container.environment
    for name in policy.variable_names:
        if name not in environment.variables and environment.hides(name):
            yield Doubt(f"{name} may come from a Secret or from a ConfigMap that was not read")


def _variable(bound: Bound | None) -> str:
    return bound.env if bound and bound.env else ""


def _count(container: Container, bound: Bound | None) -> Setting | None:
    return container.variable_setting(_variable(bound), number)


def _seconds(container: Container, bound: Bound | None) -> Setting | None:
    name = _variable(bound)
    in_milliseconds = name.upper().endswith(("_MS", "MILLIS"))
    return container.variable_setting(name, milliseconds if in_milliseconds else duration)


def _switch(container: Container, name: str | None) -> bool | None:
    if name is None or container.environment.hides(name):
        return None
    value = (container.environment.value(name) or "").strip().lower()
    return value not in _OFF and duration(value) != 0
