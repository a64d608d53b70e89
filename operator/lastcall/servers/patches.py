"""The part of a remedy that a manifest can make."""

import shlex

from lastcall.model.base import KubeObject
from lastcall.objects.containers import shell
from lastcall.objects.containers.container import Container
from lastcall.servers.server import Remedy


def takes_more_args(container: Container) -> bool:
    """Whether words added to `args` reach the server, and neither go to a script nor replace a CMD."""
    return bool(container.argv) and container.launch.command[-1:] == container.command_line[-1:]


def _flags_in_script(flags: tuple[str, ...], container: Container) -> KubeObject:
    """Add flags to a server that is the last command of the manifest's `sh -c` script."""
    if not container.launch.command:
        return {}
    program, place = container.launch.command[0]
    *path, index = place.path
    if place.line or tuple(path[:-1]) != container.place.path or not isinstance(index, int):
        return {}
    words = list(container.spec[str(path[-1])])
    script = words[index].rstrip()
    longer = f"{script} {shlex.join(flags)}"
    old, new = (commands[-1].words if (commands := shell.parse(each)) else () for each in (script, longer))
    if script == program or program not in old or new != (*old, *flags):
        return {}
    words[index] = longer + words[index].removeprefix(script)
    return {} if old[-len(flags) :] == flags else {str(path[-1]): words}


def settings_patch(remedy: Remedy, container: Container) -> KubeObject:
    """The container's `command`, `args` and `env`, for a strategic merge patch. Empty if none changes."""
    patch: KubeObject = {}
    args = container.spec.get("args", [])
    if remedy.flags and takes_more_args(container) and tuple(args[-len(remedy.flags) :]) != remedy.flags:
        patch["args"] = [*args, *remedy.flags]
    elif remedy.flags:
        patch |= _flags_in_script(remedy.flags, container)
    changed = {
        name: value for name, value in remedy.variables.items() if container.environment.value(name) != value
    }
    if changed:
        # A merge would keep the `valueFrom` of a variable that has one.
        sourced = {each.get("name") for each in container.spec.get("env", ()) if "valueFrom" in each}
        patch["env"] = [
            {"name": name, "value": value, **({"valueFrom": None} if name in sourced else {})}
            for name, value in changed.items()
        ]
    return patch


def signal_hook(signal: str, sleep: int) -> list[str]:
    """A preStop command that sleeps and then sends `signal`, for clusters without `lifecycle.stopSignal`.

    It stays until the container ends, since the kubelet's own signal would cut the drain short. It needs `sh`
    and `sleep` in the image, and the server or an init as PID 1, which rules out `shareProcessNamespace`.
    """
    return [
        "sh",
        "-c",
        f"sleep {sleep}; kill -s {signal.removeprefix('SIG')} 1; while kill -0 1; do sleep 1; done",
    ]
