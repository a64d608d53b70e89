"""The code that is sent to a stock Python image. conftest.py runs every load test on it too."""

import asyncio
import io
import os
import subprocess
import sys
import zipfile

import pytest

from lastcall.drill.recording.clock import estimate_offset
from lastcall.load.runner.bundle import (
    DEMO_SOURCES,
    RUNNER_SOURCES,
    launch_command,
    launch_input,
    zip_sources,
)
from lastcall.load.runner.link import ChildLink
from lastcall.model.errors import InputError

CONFIG_MAP_BYTES = 2**20


@pytest.mark.parametrize("sources", [RUNNER_SOURCES, DEMO_SOURCES], ids=["runner", "demo"])
def test_only_source_is_sent_and_it_fits_a_config_map(sources):
    code = zip_sources(sources)
    assert len(code) < 0.9 * CONFIG_MAP_BYTES
    assert all(name.endswith(".py") for name in zipfile.ZipFile(io.BytesIO(code)).namelist())


def test_the_demo_needs_nothing_but_what_is_sent(tmp_path):
    (tmp_path / "demo.zip").write_bytes(zip_sources(DEMO_SOURCES))
    modules = "lastcall.demo.gateway, lastcall.demo.service, lastcall.demo.faults, anyio._backends._asyncio"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "demo.zip")}
    subprocess.run([sys.executable, "-S", "-c", f"import {modules}"], env=environment, check=True)


def test_a_runner_whose_code_is_cut_short_ends():
    _, *arguments = launch_command(stock_image=True)
    ran = subprocess.run([sys.executable, *arguments], input=b"100\nPK", capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (1, b"lastcall did not send the runner's code\n")


async def test_an_old_python_is_named():
    script = f"import sys; sys.version_info = (3, 9)\n{launch_command(stock_image=True)[-1]}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    link = ChildLink(await asyncio.create_subprocess_exec(sys.executable, "-c", script, **pipes))
    await link.send_bytes(launch_input(stock_image=True))
    with pytest.raises(InputError, match=r"needs Python 3\.11 or later"):
        await estimate_offset(link)
    await link.close()
