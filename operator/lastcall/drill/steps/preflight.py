"""Find out which routes and pods answer, before any load is sent."""

import asyncio
from dataclasses import replace
from time import monotonic

from lastcall.drill.recording.events import ServerRecognised
from lastcall.drill.running.runners import Runners
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan
from lastcall.drill.steps.pod_prober import direct_routes
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.traffic import Route
from lastcall.model.wire import Answer
from lastcall.servers import recognise_header

SHORT_TIMEOUT_SECONDS = 3
PAUSE_SECONDS = 0.3
PODS_ASKED = 3


async def preflight(state: DrillState, runners: Runners, plan: Plan) -> Plan:
    """The plan without the routes and pods that do not answer."""
    running = [pod for pod in state.seen.pods.values() if pod.deleted is None and pod.ready is not None]
    pods = direct_routes(running[:PODS_ASKED], plan)
    begun = monotonic()
    while True:
        main, *others = current_routes(state, plan)
        answers = await runners.ask([main, *others, *pods], plan.request)
        answers |= await runners.failures_elsewhere([main, *others], plan.request)
        warming = _may_be_starting(answers[main.name]) or any(
            _is_server_error(answers[pod.name]) for pod in pods
        )
        timeout = plan.route_timeout if warming or plan.route_is_new else SHORT_TIMEOUT_SECONDS
        if all(answer.served for answer in answers.values()) or monotonic() - begun >= timeout:
            break
        await asyncio.sleep(PAUSE_SECONDS)
    _require(answers[main.name], f"{main.name} does not serve {plan.request.path.partition('?')[0]}")
    for route in others:
        if not (answer := answers[route.name]).served:
            plan = plan.with_untested(f"{route.name}: it does not answer the runner ({_why(answer)})")
    plan = replace(plan, routes=tuple(route for route in plan.routes if answers[route.name].served))
    if failed := [answers[pod.name] for pod in pods if not answers[pod.name].served]:
        plan = replace(plan, pod_origin=None).with_note(
            f"The pods do not answer the runner directly ({_why(failed[0])}), so their listeners were not "
            "watched and no requests were kept open on them."
        )
    if pods and (server := recognise_header(answers[pods[0].name].server)):
        state.emit(ServerRecognised(state.now(), server.name))
    if slow := plan.request.slow_path:
        request = replace(plan.request, path=slow, timeout=plan.request.slow_timeout)
        asked = monotonic()
        _require((await runners.ask([main], request))[main.name], f"{main.name} does not serve the slow path")
        plan = replace(plan, slow_seconds=monotonic() - asked)
    return plan


def current_routes(state: DrillState, plan: Plan) -> list[Route]:
    """The plan's routes, with the current addresses of those that lastcall itself balances."""
    routing = state.seen.routing
    return [
        replace(route, addresses=list(routing[route.name])) if route.name in routing else route
        for route in plan.routes
    ]


def _is_server_error(answer: Answer) -> bool:
    return not answer.served and (answer.status or 0) >= 500


def _may_be_starting(answer: Answer) -> bool:
    return _is_server_error(answer) or not (answer.served or answer.status)


def _why(answer: Answer) -> str:
    return f"{answer.detail}, a redirect" if answer.location else answer.detail


def _require(answer: Answer, problem: str) -> None:
    if not answer.served:
        hint = "; choose a path that it serves, or expect that status" if answer.status else ""
        output = f"It redirects to {answer.location}" if answer.location else ""
        raise EnvironmentFailedError(f"{problem}: {_why(answer)}{hint}", output=output)
