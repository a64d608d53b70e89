"""Learn which routes and pods answer, before any load is sent."""

import asyncio
from dataclasses import replace
from time import monotonic

from lastcall.drill.close_up import direct_routes
from lastcall.drill.runners import Runners
from lastcall.drill.scene import Scene
from lastcall.drill.stage import Plan
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.wire import Answer

SHORT_PATIENCE_SECONDS = 3
PAUSE_SECONDS = 0.3
PODS_ASKED = 3


async def preflight(scene: Scene, runners: Runners, plan: Plan) -> None:
    """Strike from the plan what does not answer."""
    main = plan.routes[0]
    pods = direct_routes([pod for pod in scene.pods if pod.deleted is None][:PODS_ASKED], plan)
    begun = monotonic()
    while True:
        answers = await runners.ask(plan.routes + pods, plan.request)
        warming = _may_pass(answers[main.name]) or any(_is_server_error(answers[pod.name]) for pod in pods)
        patience = plan.patience if warming or plan.just_made else SHORT_PATIENCE_SECONDS
        if all(answer.served for answer in answers.values()) or monotonic() - begun >= patience:
            break
        await asyncio.sleep(PAUSE_SECONDS)
    _require(answers[main.name], f"{main.name} does not serve {plan.request.path.partition('?')[0]}")
    for route in plan.routes[1:]:
        if not (answer := answers[route.name]).served:
            plan.untested_routes.append(f"{route.name}: it does not answer the runner ({_why(answer)})")
            plan.routes.remove(route)
    if failed := [answers[pod.name] for pod in pods if not answers[pod.name].served]:
        plan.pod_origin = None
        plan.notes.append(
            f"The pods do not answer the runner directly ({_why(failed[0])}), so their listeners were not "
            "watched and no connection was kept busy on them."
        )
    if slow := plan.request.slow_path:
        request = replace(plan.request, path=slow, timeout=plan.request.slow_timeout)
        _require((await runners.ask([main], request))[main.name], f"{main.name} does not serve the slow path")


def _is_server_error(answer: Answer) -> bool:
    return not answer.served and (answer.status or 0) >= 500


def _may_pass(answer: Answer) -> bool:
    return _is_server_error(answer) or not (answer.served or answer.status)


def _why(answer: Answer) -> str:
    return f"{answer.detail}, a redirect to {answer.location}" if answer.location else answer.detail


def _require(answer: Answer, problem: str) -> None:
    if not answer.served:
        hint = "; choose a path that it serves, or expect that status" if answer.status else ""
        raise EnvironmentFailedError(f"{problem}: {_why(answer)}{hint}")
