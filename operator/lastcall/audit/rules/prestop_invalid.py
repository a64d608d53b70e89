from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields.paths import dig
from lastcall.objects.workload import Workload


@rule("Shutdown", "error")
def prestop_invalid(workload: Workload) -> Iterator[Problem]:
    """The API server refuses the preStop hook.

    A hook must have exactly one handler: `sleep`, `exec` or `httpGet`. Two often come from a patch that
    adds one to a base that already has another.

    Keep one handler. In a patch, set the other to `null`.
    """
    for container in workload.containers:
        hook = dig(container.spec, "lifecycle", "preStop")
        if hook is None:
            continue
        if len(hook) > 1:
            fault, fix = f"has more than one handler ({' and '.join(sorted(hook))})", "Keep one of them."
        elif not hook:
            fault, fix = "has no handler", "Give it `sleep: {seconds: N}` or `exec: {command: [...]}`."
        elif "exec" in hook and not hook["exec"].get("command"):
            fault, fix = "has an exec with no command", "Add the command, or use `sleep: {seconds: N}`."
        else:
            continue
        message = f"The preStop hook {fault}, so the API server refuses the pod template."
        yield Problem(container.hook_place, message, fix, container=container.name)
