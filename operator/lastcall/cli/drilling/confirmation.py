"""Say what a drill is about to do to a cluster, and ask."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from typing import Literal

import typer

from lastcall.cli.options.output import write_stdout
from lastcall.drill.stage import Plan
from lastcall.model.errors import InputError
from lastcall.model.options import DrillOptions
from lastcall.model.plural import count
from lastcall.report.words import printable

type Confirm = Callable[[Plan], Awaitable[None]]
Subject = Literal["workload", "copy", "demo"]
"""Whose pods the drill stops."""


def asker(context: str, options: DrillOptions, *, yes: bool, subject: Subject) -> Confirm:
    async def confirm(plan: Plan) -> None:
        for line in _announcement(plan, context, options, subject):
            print(printable(line), file=sys.stderr)
        if yes:
            return
        if not sys.stdin.isatty():
            raise InputError("there is no terminal to ask on: pass --yes to go ahead")
        if not await agrees("Go ahead?"):
            raise InputError("not confirmed; nothing was changed")

    return confirm


async def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return (await _read_line()).strip().lower() in ("y", "yes")


def plan_printer(context: str | None, options: DrillOptions, *, subject: Subject) -> Confirm:
    """For a dry run: print the whole plan, and end the command."""

    async def print_plan(plan: Plan) -> None:
        lines = [*_announcement(plan, context, options, subject), *_details(plan, options)]
        lines.append("This was a dry run: the checks passed, and nothing was changed or sent.")
        write_stdout("".join(f"{printable(line)}\n" for line in lines))
        raise typer.Exit

    return print_plan


def _announcement(plan: Plan, context: str | None, options: DrillOptions, subject: Subject) -> list[str]:
    where = f"Context {context}" if context else "On this machine"
    if subject == "demo":
        return [f"{where}: the demo will run in namespace {plan.target.namespace}, then be removed."]
    act = {
        "restart": f"will be restarted ({count(plan.replicas, 'pod')})",
        "evict": "will have a pod evicted",
        "trigger": "will be changed by the trigger",
    }[plan.disruption]
    rounds = f" {options.repeat} times" if options.repeat > 1 else ""
    routes = ", ".join(route.name for route in plan.routes)
    load = f"under {options.rate:g} requests/s through {routes}" if routes else "with no load"
    lines = [f"{where}: {plan.target} {act}{rounds}, {load}."]
    if subject == "copy":
        load = f"under {options.rate:g} requests/s" if routes else load
        lines = [
            f"{where}: a private copy of {plan.target} will be started and restarted{rounds}, {load}. "
            "The live pods and their traffic are left alone.",
            *plan.cautions,
        ]
    elif plan.routes and plan.stage == "cluster" and plan.target.kind != "StatefulSet":
        lines.append(
            "These are live pods. `lastcall drill --copy` drills a private copy and leaves them alone."
        )
    if plan.routes and plan.request.method not in ("GET", "HEAD"):
        lines.append(f"Each request is a {plan.request.method} to {_without_query(plan.request.path)}.")
    if plan.jobs and plan.jobs.enqueue:
        lines.append("Real jobs will be added with your command, a few for each pod at a time.")
    if plan.certain_outage:
        lines.append(f"This WILL take the service down: {plan.certain_outage}.")
    if plan.on_readiness_route:
        lines.append(
            f"{_without_query(plan.request.path)} is its readiness route, so errors from a stopping pod will "
            "prove nothing. Use a --path that does real work."
        )
    return lines


def _details(plan: Plan, options: DrillOptions) -> list[str]:
    request = plan.request
    verb = request.method if request.protocol in (None, "http") else request.protocol
    lines = [
        f"Load on {route.name}: {verb} {route.origin}{_without_query(path)}"
        for route in plan.routes
        for path in filter(None, (route.path or request.path, request.slow_path))
    ]
    lines += [f"Not tested: {route}" for route in plan.untested_routes]
    if plan.canary:
        lines.append("One pod is evicted first. If that goes wrong, no other is restarted.")
    early = "" if options.keep_going or not plan.routes else ", or sooner if errors are heavy and lasting"
    return [*lines, f"The drill gives up after {options.max_seconds:g} s{early}."]


def _without_query(path: str) -> str:
    return path.partition("?")[0]


async def _read_line() -> str:
    """Without a thread, which Ctrl-C could not end."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline()
