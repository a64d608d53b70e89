"""What a private copy may reach, and what became of the seal that keeps it from the rest."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Literal

from pydantic import Field, field_validator

from lastcall.model.validation import Model

ALL = "all"
HOST_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_][a-z0-9_-]{0,62})*")
_VARIABLE = re.compile(r"[-._a-zA-Z][-._a-zA-Z0-9]*")

PolicyFence = Literal["enforced", "not-enforced", "widened", "untested", "not-made"]


class SealOptions(Model):
    connect: list[str] = Field(default_factory=list, max_length=100)
    """The Services, hosts and addresses that the copy may reach, or `all`."""
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    skip_init: bool = False

    @property
    def sealed(self) -> bool:
        return ALL not in self.connect

    @field_validator("connect")
    @classmethod
    def _are_hosts(cls, given: list[str]) -> list[str]:
        return list(dict.fromkeys(map(_host, given)))

    @field_validator("env")
    @classmethod
    def _are_variables(cls, given: dict[str, str]) -> dict[str, str]:
        if not all(map(_VARIABLE.fullmatch, given)):
            raise ValueError("must be NAME=VALUE, where NAME is a variable's name")
        return given


def _host(text: str) -> str:
    with suppress(ValueError):
        return str(ip_address(text))
    name = re.sub(r"^(svc|service)/", "", text.lower().removesuffix("."))
    if not HOST_NAME.fullmatch(name):
        raise ValueError("must be one Service, host or address, with no port or scheme, or all")
    return name


class Seal(Model):
    """How a private copy was kept from what the live pods use."""

    connected: list[str] = Field(default_factory=list)
    """What it was allowed to reach. With `all` there was no seal."""
    refused: list[str] = Field(default_factory=list)
    """The first names that it asked for and did not get."""
    network_policy: PolicyFence = "not-made"
    """The fence against connections by address. `widened`: another policy lets the copy's traffic out."""
    singleton: bool = False
    """The workload never runs two pods at once, so a connected copy could take its lock or its work."""
    worker: bool = False
    """Nothing sends the workload requests, so a name that it needs is likely its live queue."""
    suspected: list[str] = Field(default_factory=list)
    """Causes that may come from the seal or from the copy's changed labels. They do not fail the drill."""
    blocked: bool = False
    """The seal or the changed labels kept the drill from a verdict."""
    needs: list[str] = Field(default_factory=list)
    """Of the refused names, those without which there was no verdict."""
    init_failed: bool = False
    """It was an init container that could not do without them."""
