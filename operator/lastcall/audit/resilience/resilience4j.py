"""Resilience4j, as Spring Boot configures it from its files, variables and flags."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from itertools import dropwhile
from math import ceil

from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import Breaker, ResilienceSetting, Retry, Timeout
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import milliseconds, number
from lastcall.objects.inventory.places import Option, Setting
from lastcall.objects.workload import Workload
from lastcall.servers.property_files import key_of
from lastcall.servers.spring_properties import properties

_PROPERTY = re.compile(
    r"RESILIENCE4J(?P<module>CIRCUITBREAKER|RETRY|TIMELIMITER)(?P<scope>INSTANCES|CONFIGS)(?P<instance>.+?)"
    r"(?P<property>FAILURERATETHRESHOLD|MINIMUMNUMBEROFCALLS|SLIDINGWINDOW(SIZE|TYPE)|WAITDURATION(INOPENSTATE)?"
    r"|PERMITTEDNUMBEROFCALLSINHALFOPENSTATE|MAX(RETRY)?ATTEMPTS|TIMEOUTDURATION|BASECONFIG"
    r"|INTERVALBIFUNCTION"
    r"|ENABLE(EXPONENTIALBACKOFF|RANDOMIZEDWAIT)|REGISTERHEALTHINDICATOR|SLOWCALL(RATE|DURATION)THRESHOLD)"
)
_MOST_BASES = 10
_BREAKER_DEFAULTS = {"FAILURERATETHRESHOLD": 50, "MINIMUMNUMBEROFCALLS": 100, "SLIDINGWINDOWSIZE": 100}

type _Options = dict[str, Option]


class _Instance:
    def __init__(self, container: Container, name: str, layers: list[_Options]) -> None:
        self.source = f"Resilience4j's {name.lower()}"
        self.hidden = container.environment.hides("RESILIENCE4J")
        """Whether variables that cannot be seen may set more of its properties."""
        self.layers = layers
        """Its own properties by name, then those of each configuration that it builds on."""
        self.options = ChainMap(*layers)
        self.place = next(iter(layers[0].values())).place

    def text(self, name: str) -> str:
        return (self.options[name].text or "").lower() if name in self.options else ""

    def setting(self, name: str, parse: Callable[[object], float | None] = number) -> Setting | None:
        return self.options[name].setting(parse) if name in self.options else None

    def number_or_default(self, name: str) -> float | None:
        setting = self.setting(name)
        return setting.value if setting else None if self.hidden else _BREAKER_DEFAULTS[name]

    def delay_switch(self, name: str) -> bool | None:
        """A switch counts only in the nearest layer that has a `waitDuration`, or in that layer's bases."""
        layers = list(dropwhile(lambda layer: "WAITDURATION" not in layer, self.layers))
        option = ChainMap(*layers).get(name)
        if "INTERVALBIFUNCTION" in self.options or (self.hidden and not option):
            return None
        return {"true": True, "false": False}.get((option.text or "").lower()) if option else False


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
    written: dict[tuple[str, str, str], _Options] = {}
    for name, option in properties(container).items():
        if found := _PROPERTY.fullmatch(name):
            key = found["module"], found["scope"], found["instance"]
            written.setdefault(key, {})[found["property"]] = option
    for key in written:
        chain = [key]
        while len(chain) < _MOST_BASES:
            named = written[chain[-1]].get("BASECONFIG")
            base = key[0], "CONFIGS", key_of(named.text or "") if named else "DEFAULT"
            if base in chain or base not in written:
                break
            chain.append(base)
        yield key[0], _Instance(container, key[2], [written[each] for each in chain])


def _breaker(instance: _Instance) -> Breaker:
    rate = instance.setting("FAILURERATETHRESHOLD")
    breaker = Breaker(
        instance.place,
        open_seconds=instance.setting("WAITDURATIONINOPENSTATE", milliseconds),
        half_open_calls=instance.setting("PERMITTEDNUMBEROFCALLSINHALFOPENSTATE"),
    )
    if rate and rate.value is not None and not 1 <= rate.value <= 100:
        message = f"{rate.name} is a percentage from 1 to 100, and {rate.value:g} is not."
        breaker.flaws.append(Problem(rate.place, message, "Write 50 for half of the calls."))
    elif written := next(filter(None, map(instance.setting, _BREAKER_DEFAULTS)), None):
        percent, calls, window = map(instance.number_or_default, _BREAKER_DEFAULTS)
        # A window of calls caps the minimum; one of seconds does not.
        window = calls if instance.text("SLIDINGWINDOWTYPE").startswith("time") else window
        if percent and calls and window:
            name = f"the failure count that follows from {written.name}"
            breaker.failure_threshold = Setting(name, ceil(percent * min(calls, window) / 100), written.place)
    return breaker


def _retry(instance: _Instance) -> Retry:
    attempts = instance.setting("MAXATTEMPTS") or instance.setting("MAXRETRYATTEMPTS")
    retry = Retry(
        instance.place,
        instance.source,
        "application",
        attempts or Setting("maxAttempts", None, instance.place),
        backoff=instance.delay_switch("ENABLEEXPONENTIALBACKOFF"),
        jitter=instance.delay_switch("ENABLERANDOMIZEDWAIT"),
        delay_hint="enableExponentialBackoff and enableRandomizedWait, which work only with a waitDuration",
    )
    if attempts and not retry.active:
        message = f"{attempts.name} counts the first call too, so nothing is retried."
        retry.flaws.append(
            Problem(attempts.place, message, "Set it to 2 or more, if retries are wanted.", "info")
        )
    return retry
