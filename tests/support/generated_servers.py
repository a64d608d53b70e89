"""Servers made from a seed by independent choices. Whether each is faulty follows from its choices."""

import os
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.support.programs import need
from tests.support.workloads import APPS, drill

SOURCES = APPS / "generated"
FIRST_SEED = int(os.environ.get("LASTCALL_TEST_SEED", "0"))
MOST_INCONCLUSIVE = 0.05
RATE = 40


@dataclass(frozen=True)
class Server:
    language: str
    ending: str
    handler: float
    keep_alive: bool
    framing: str
    spare: float | None
    """By how much its hook outlasts the routing lag. None: it has no hook."""
    warm_up: str

    @classmethod
    def of(cls, seed):
        choose = random.Random(seed).choice
        return cls(
            language=choose(["python", "node", "go"]),
            ending=choose(["drain"] * 6 + ["exit", "close", "no-wait", "ignore"]),
            handler=choose([0, 0, 0.001, 0.005, 0.02, 0.1, 0.4, 1.5, 2]),
            keep_alive=choose([True, True, False]),
            framing=choose(["length", "length", "chunked", "chunked", "none"]),
            spare=choose([None, -0.7, 1, 1, 1, 1, 3, 3]),
            warm_up=choose(["none"] * 5 + ["probed"] * 3 + ["unprobed", "errors"]),
        )

    @property
    def keeps_alive(self):
        return self.keep_alive and self.framing != "none"

    @property
    def faulty(self):
        if self.spare is None or self.spare < 0 or self.warm_up in ("unprobed", "errors"):
            return True
        # With no lasting clients, nothing is open once the hook has outlasted the last request.
        harmless = not self.keeps_alive and self.spare > self.handler
        return self.ending == "ignore" or not (self.ending == "drain" or harmless)

    @property
    def env(self):
        return {
            "ENDING": self.ending,
            "HANDLER": str(self.handler),
            "KEEP_ALIVE": str(int(self.keeps_alive)),
            "FRAMING": self.framing,
            "LISTEN_AFTER": "0.7" if self.warm_up in ("probed", "unprobed") else "0",
            "FAIL_FOR": "1.5" if self.warm_up == "errors" else "0",
        }

    def hook(self, lag):
        return 0 if self.spare is None else lag + self.spare * (lag if self.spare < 0 else 1)

    def grace(self, lag):
        return round(self.hook(lag)) + (2 if self.ending == "ignore" else 10)


@cache
def go_server():
    """Built once, and static, so that it runs in any image."""
    binary = Path(sys.prefix, "generated-server")
    build = [need("go"), "build", "-o", binary, SOURCES / "server.go"]
    subprocess.run(build, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return binary


async def drill_generated(server):
    if server.language == "go":
        command = [go_server()]
    else:
        command = (
            [sys.executable, SOURCES / "server.py"]
            if server.language == "python"
            else [need("node"), SOURCES / "server.js"]
        )
    options = ["--pre-stop", server.hook(1), "--grace", server.grace(1), "--rate", RATE, "--baseline", 1]
    options += ["--readiness", "none" if server.warm_up == "unprobed" else "/readyz"]
    env = os.environ | server.env | {"HOST": "127.0.0.1"}
    return await drill("--local", *options, "--", *command, env=env)


def assert_verdicts(drilled):
    """No faulty server passes, no correct one fails, and few are inconclusive."""
    table = Counter(
        ("faulty" if server.faulty else "correct", result["verdict"]) for server, result in drilled
    )
    print(dict(sorted(table.items())))
    odd = [
        f"{server}: {result['verdict']}: {result['reasons']}"
        for server, result in drilled
        if result["verdict"] != ("fail" if server.faulty else "pass")
    ]
    print(*odd, sep="\n")
    assert not table["faulty", "pass"] + table["correct", "fail"], odd
    inconclusive = table["faulty", "inconclusive"] + table["correct", "inconclusive"]
    assert inconclusive <= MOST_INCONCLUSIVE * len(drilled), odd
