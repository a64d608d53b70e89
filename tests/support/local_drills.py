"""The known cases as drills of the local stage."""

import asyncio
import os
import subprocess

import pytest

from tests.support.demo import COMMAND
from tests.support.programs import need
from tests.support.workloads import APPS, drill, server_command


def version_of(program):
    return subprocess.check_output([program, "--version"])


async def drill_locally(case, *more):
    if case.server == "demo":
        command = COMMAND
    else:
        program = need(case.server.partition("-")[0])
        if case.server == "gunicorn" and b"version 20." not in await asyncio.to_thread(version_of, program):
            pytest.skip("the cases are those of Debian 12's gunicorn 20")
        command = server_command(case.server, str(APPS), "{port}", "127.0.0.1")
    options = ["--pre-stop", case.pre_stop, "--grace", case.grace, "--readiness", case.probe or "none"]
    env = os.environ | {"HOST": "127.0.0.1"} | {name: str(value) for name, value in case.env.items()}
    return await drill(
        "--local", *options, *["--recreate"] * case.recreate, *case.options, *more, "--", *command, env=env
    )
