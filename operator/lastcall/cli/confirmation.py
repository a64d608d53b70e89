"""Say what a drill is about to do to a cluster, and ask."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

from lastcall.drill.stage import Plan
from lastcall.model.errors import InputError
from lastcall.model.options import DrillOptions
from lastcall.model.plural import count
from lastcall.report.words import printable

Confirm = Callable[[Plan], Awaitable[None]]


def asker(context: str, options: DrillOptions, *, yes: bool, own_demo: bool) -> Confirm:
    async def confirm(plan: Plan) -> None:
        for line in _announcement(plan, context, options, own_demo):
            print(printable(line), file=sys.stderr)
        if yes:
            return
        if not sys.stdin.isatty():
            raise InputError("there is no terminal to ask on: pass --yes to go ahead")
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if (await _read_line()).strip().lower() not in ("y", "yes"):
            raise InputError("not confirmed; nothing was changed")

    return confirm


def _announcement(plan: Plan, context: str, options: DrillOptions, own_demo: bool) -> list[str]:
    if own_demo:
        return [
            f"Context {context}: the demo will run in namespace {plan.target.namespace}, then be removed."
        ]
    act = {
        "restart": f"will be restarted ({count(plan.replicas, 'pod')})",
        "evict": "will have a pod evicted",
        "trigger": "will be changed by the trigger",
    }[plan.disruption]
    rounds = f" {options.repeat} times" if options.repeat > 1 else ""
    routes = ", ".join(route.name for route in plan.routes)
    lines = [
        f"Context {context}: {plan.target} {act}{rounds}, under {options.rate:g} requests/s through {routes}."
    ]
    if plan.request.method not in ("GET", "HEAD"):
        lines.append(f"Each request is a {plan.request.method} to {plan.request.path.partition('?')[0]}.")
    if plan.certain_outage:
        lines.append(f"This WILL take the service down: {plan.certain_outage}.")
    if plan.on_readiness_route:
        lines.append(
            f"{plan.request.path} is its readiness route, so errors from a stopping pod will prove nothing. "
            "A --path that does real work tells more."
        )
    return lines


async def _read_line() -> str:
    """Without a thread, which Ctrl-C could not end."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline()
