"""The audit reads the settings of Spring Boot, Quarkus and Puma as the real servers do."""

import contextlib
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import yaml

from lastcall.drill.running.process import free_port
from lastcall.servers import Remedy
from tests.servers.real_servers import COMMANDS
from tests.support.manifests import audit, rules_of, text_of

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]
SLOW = 10

CASES = yaml.safe_load(Path(__file__).with_name("server_settings.yaml").read_text())


def answers(url):
    try:
        return httpx.get(url, timeout=60, trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


def finishes_a_slow_request(command, folder, env):
    port = free_port()
    url, command = f"http://127.0.0.1:{port}/slow?seconds=", [each.format(port=port) for each in command]
    with subprocess.Popen(command, cwd=folder, env=os.environ | env, start_new_session=True) as server:
        try:
            while not answers(f"{url}0"):
                assert server.poll() is None
                time.sleep(0.5)
            with ThreadPoolExecutor() as pool:
                slow = pool.submit(answers, f"{url}{SLOW}")
                time.sleep(2)
                server.terminate()
                return slow.result()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_audit_reads_the_limit_that_the_server_keeps_to(case, tmp_path):
    env, files, limit = case.get("env", {}), case.get("files", {}), case["limit"]
    command = [*map(str, COMMANDS[case["server"]](tmp_path, None, Remedy())), *case.get("args", ())]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    mounts = {f"/app/{name}": text for name, text in files.items()}

    result = audit(text_of(env=env, mounts=mounts, container={"command": command, "workingDir": "/app"}))

    assert result.workloads[0].budget.drain == (limit or None)
    assert ("drain-disabled" in rules_of(result)) == (limit == 0)
    assert finishes_a_slow_request(command, tmp_path, env) == (limit is None or limit > SLOW)
