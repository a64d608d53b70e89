"""The options that open a copy's seal, and the question that offers them."""

import sys
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from lastcall.cli.drilling.confirmation import agrees
from lastcall.cli.drilling.session import pairs
from lastcall.cli.options.cluster import PANEL
from lastcall.cli.options.declare import option
from lastcall.cli.options.validation import validated
from lastcall.model.options import ClusterOptions
from lastcall.model.seal import Seal, SealOptions

_option = partial(option, panel=PANEL)


@dataclass(frozen=True)
class SealFlags:
    connect: Annotated[
        list[str] | None,
        _option(metavar="NAME", text="A Service or host that the copy may reach, or all. Repeatable."),
    ] = None
    env: Annotated[
        list[str] | None,
        _option("--env", metavar="NAME=VALUE", text="Set a variable in the copy only. Repeatable."),
    ] = None
    skip_init: Annotated[
        bool, _option("--skip-init", text="Leave out the copy's init containers, but not native sidecars.")
    ] = False

    def options(self) -> SealOptions:
        env = pairs(self.env, "--env")
        return validated(SealOptions, connect=self.connect, env=env, skip_init=self.skip_init)


async def ask_to_connect(seal: Seal | None, options: ClusterOptions, *, yes: bool) -> ClusterOptions | None:
    """On a terminal, offer the names that a copy lacked. Returns the options to try again with, if any."""
    if not seal or not seal.needs or yes or not sys.stdin.isatty():
        return None
    say, opened = partial(print, file=sys.stderr), options.seal.model_copy()
    may_connect = not (seal.singleton or seal.worker)
    if seal.init_failed or may_connect:
        say(f"There is no verdict, since the sealed copy could not reach {', '.join(seal.needs)}.")
    if seal.init_failed and await agrees("An init container asked for that. Leave init containers out?"):
        opened.skip_init = True
    elif may_connect:
        say("A connected copy acts as a live pod does: it can take jobs and locks, and run migrations.")
        if chosen := [name for name in seal.needs if await agrees(f"Connect the copy to {name}?")]:
            opened.connect = [*seal.connected, *chosen]
    if opened == options.seal:
        return None
    flags = [f"--connect {name}" for name in opened.connect] + ["--skip-init"] * opened.skip_init
    say("Next time, pass", *flags)
    return options.model_copy(update={"seal": opened})
