"""Services with a known way of stopping, and the first cause that a drill must name. None: it must pass."""

import shlex
from dataclasses import dataclass, field

import pytest

from tests.support.workloads import server_command, workload


@dataclass(frozen=True)
class Case:
    server: str
    cause: str | None
    env: dict = field(default_factory=dict)
    pre_stop: int | list = 0
    grace: int = 30
    probe: str | None = "/readyz"
    recreate: bool = False
    shell: bool = False
    options: tuple = ()
    """More options of the drill."""

    @property
    def exists_locally(self):
        return not self.shell and not isinstance(self.pre_stop, list)

    def workload(self, demo_image, servers_image):
        command = server_command(self.server)
        return workload(
            demo_image if self.server == "demo" else servers_image,
            ["sh", "-c", f"{shlex.join(command)}; true"] if self.shell else command,
            env=self.env,
            pre_stop=self.pre_stop,
            grace=self.grace,
            probe=self.probe,
            strategy={"type": "Recreate" if self.recreate else "RollingUpdate"},
        )


def demo(fault, cause, **more):
    return Case("demo", cause, {"FAULT": fault, "SHUTDOWN_DELAY_SECONDS": 4}, **more)


CASES = {
    "graceful": demo("none", None),
    "exit-at-once": demo("exit-at-once", "closed-while-routed"),
    "exit-after-hook": demo("exit-at-once", "cut-in-flight", pre_stop=3),
    "close-listener": demo("close-listener", "closed-while-routed"),
    "ignore-sigterm": demo("ignore-sigterm", "killed-at-deadline", grace=4),
    "close-database": demo("close-database", "errors-while-draining"),
    "cut-keepalive": demo("cut-keepalive", "cut-in-flight"),
    "ready-early": demo("ready-early", "routed-before-ready"),
    "drain-too-long": demo("drain-too-long", "killed-at-deadline", grace=6),
    "nginx": Case("nginx", "closed-while-routed"),
    "nginx-hook-long-reply": Case("nginx", "cut-in-flight", {"BYTES_PER_SECOND": 3000}, pre_stop=3),
    "gunicorn": Case("gunicorn", "closed-while-routed"),
    "gunicorn-sync": Case("gunicorn-sync", "closed-while-routed"),
    "gunicorn-sync-hook": Case("gunicorn-sync", None, pre_stop=3),
    # In gunicorn 20, the threaded worker stops reading idle connections but closes them only as it exits.
    "gunicorn-hook": Case("gunicorn", "cut-in-flight", pre_stop=3),
    "gunicorn-hook-no-keep-alive": Case(
        "gunicorn", None, {"GUNICORN_CMD_ARGS": "--keep-alive 0"}, pre_stop=3
    ),
    "uvicorn": Case("uvicorn", "closed-while-routed"),
    "uvicorn-hook": Case("uvicorn", None, pre_stop=3),
    "uvicorn-hook-post": Case("uvicorn", "closed-idle-connection", pre_stop=3, options=("-X", "POST")),
    "node": Case("node", "closed-while-routed"),
    "node-hook": Case("node", None, pre_stop=3),
    "node-exits-after-hook": Case("node", "cut-in-flight", {"ON_SIGTERM": "exit"}, pre_stop=3),
    "node-quick-exit": Case("node", "cut-in-flight", {"ON_SIGTERM": "exit", "HANDLER_MS": 2}, pre_stop=3),
    "shell-as-pid-1": Case("node", "killed-at-deadline", grace=4, shell=True),
    "hook-binary-missing": Case("node", "hook-failed", pre_stop=["/bin/missing", "3"]),
    "hook-outlasts-grace": Case("node", "killed-at-deadline", pre_stop=["sleep", "20"], grace=3, shell=True),
    "hook-outlasts-grace-clean-exit": Case("node", "hook-failed", pre_stop=["sleep", "20"], grace=4),
    "no-readiness-probe": Case("node", "routed-before-ready", {"START_MS": 3000}, pre_stop=5, probe=None),
    "recreate": Case("node", "no-endpoints", recreate=True),
}


def cases(in_ci, names=CASES):
    return [
        pytest.param(CASES[name], id=name, marks=() if name in in_ci else pytest.mark.soak) for name in names
    ]
