"""Resilience4j, as Spring Boot configures it from its files, variables and flags."""

import re
from collections.abc import Callable, Iterator
from math import ceil

from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import Breaker, ResilienceSetting, Retry, Timeout
from lastcall.objects.containers import Container
from lastcall.objects.fields import milliseconds, number
from lastcall.objects.places import Option, Place, Setting
from lastcall.objects.workload import Workload
from lastcall.servers.spring_properties import key_of, properties

_PROPERTY = re.compile(
    r"RESILIENCE4J(?P<module>CIRCUITBREAKER|RETRY|TIMELIMITER)(?P<scope>INSTANCES|CONFIGS)(?P<instance>.+?)"
    r"(?P<property>FAILURERATETHRESHOLD|MINIMUMNUMBEROFCALLS|SLIDINGWINDOW(SIZE|TYPE)|WAITDURATION(INOPENSTATE)?"
    r"|PERMITTEDNUMBEROFCALLSINHALFOPENSTATE|MAX(RETRY)?ATTEMPTS|TIMEOUTDURATION|BASECONFIG"
    r"|ENABLE(EXPONENTIALBACKOFF|RANDOMIZEDWAIT)|REGISTERHEALTHINDICATOR|SLOWCALL(RATE|DURATION)THRESHOLD)"
)


class _Instance:
    def __init__(self, container: Container, name: str) -> None:
        self.container = container
        self.source = f"Resilience4j's {name.lower()}"
        self.options: dict[str, Option] = {}
        """Its properties by name."""

    @property
    def place(self) -> Place:
        return next(iter(self.options.values())).place

    def text(self, name: str) -> str:
        return (self.options[name].text or "").lower() if name in self.options else ""

    def setting(self, name: str, parse: Callable[[object], float | None] = number) -> Setting | None:
        return self.options[name].setting(parse) if name in self.options else None

    def switch(self, name: str) -> bool | None:
        if name not in self.options:
            return None if self.container.environment.hides("RESILIENCE4J") else False
        return {"true": True, "false": False}.get(self.text(name))


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    for container in workload.containers:
        for module, instance in _instances(container):
            if module == "CIRCUITBREAKER":
                yield _breaker(instance)
            elif module == "RETRY":
                yield _retry(instance)
            elif limit := instance.setting("TIMEOUTDURATION", milliseconds):
                yield Timeout(limit.place, instance.source, limit)


def _instances(container: Container) -> Iterator[tuple[str, _Instance]]:
    """Each with its module, and with what it inherits from its base configuration."""
    instances: dict[tuple[str, str, str], _Instance] = {}
    for name, option in properties(container).items():
        if found := _PROPERTY.fullmatch(name):
            key = found["module"], found["scope"], found["instance"]
            instance = instances.setdefault(key, _Instance(container, found["instance"]))
            instance.options[found["property"]] = option
    for (module, _, _), instance in instances.items():
        base = instances.get((module, "CONFIGS", key_of(instance.text("BASECONFIG")) or "DEFAULT"), instance)
        for name, option in base.options.items():
            instance.options.setdefault(name, option)
        yield module, instance


def _breaker(instance: _Instance) -> Breaker:
    rate, calls = instance.setting("FAILURERATETHRESHOLD"), instance.setting("MINIMUMNUMBEROFCALLS")
    window = instance.setting("SLIDINGWINDOWSIZE")
    breaker = Breaker(
        instance.place,
        open_seconds=instance.setting("WAITDURATIONINOPENSTATE", milliseconds),
        half_open_calls=instance.setting("PERMITTEDNUMBEROFCALLSINHALFOPENSTATE"),
    )
    if rate and rate.value is not None and not 1 <= rate.value <= 100:
        message = f"{rate.name} is a percentage from 1 to 100, and {rate.value:g} is not."
        breaker.flaws.append(Problem(rate.place, message, "Write 50 for half of the calls."))
    elif rate and rate.value and calls and calls.value:
        fewest = calls.value
        if window and window.value and instance.text("SLIDINGWINDOWTYPE") != "time_based":
            fewest = min(fewest, window.value)
        name = f"the failure count that follows from {rate.name}"
        breaker.failure_threshold = Setting(name, ceil(rate.value * fewest / 100), rate.place)
    return breaker


def _retry(instance: _Instance) -> Retry:
    attempts = instance.setting("MAXATTEMPTS") or instance.setting("MAXRETRYATTEMPTS")
    retry = Retry(
        instance.place,
        instance.source,
        "application",
        attempts or Setting("maxAttempts", None, instance.place),
        backoff=instance.switch("ENABLEEXPONENTIALBACKOFF"),
        jitter=instance.switch("ENABLERANDOMIZEDWAIT"),
        delay_hint="enableExponentialBackoff and enableRandomizedWait in its properties",
    )
    if attempts and not retry.active:
        message = f"{attempts.name} counts the first call too, so nothing is retried."
        retry.flaws.append(
            Problem(attempts.place, message, "Set it to 2 or more, if retries are wanted.", "info")
        )
    return retry
