"""signal-not-forwarded against real inits, wrappers and runners, each as PID 1 of a namespace of its own."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manifests import audit, rules_of, text_of
from tests.support.programs import need

SERVER = f"""#!{sys.executable}
import signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
signal.signal(signal.SIGTERM, print)
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
time.sleep(2.5)
print("drained", flush=True)
"""
GO = """package main
import ("os"; "syscall")
func main() { syscall.Exec("./serve", []string{"serve"}, os.Environ()) }
"""
COMMANDS = [
    "./serve",
    "tini -- ./serve",
    "tini -- sh -c ./serve",
    "tini -g -- sh -c ./serve",
    "tini -- sh -c 'exec ./serve'",
    "dumb-init ./serve",
    "dumb-init sh -c ./serve",
    "catatonit -- ./serve",
    "env A=1 nice -n 1 nohup stdbuf -o 0 ./serve",
    "setpriv --no-new-privs ./serve",
    "su root -c 'exec ./serve'",
    "npm start",
    "npx --no -c ./serve",
    "go run main.go",
    "uv run --no-project ./serve",
    "sh -c \"trap 'kill $!' TERM; ./serve & wait; wait\"",
]


def drains(command, folder):
    (folder / "serve").write_text(SERVER)
    (folder / "serve").chmod(0o755)
    (folder / "main.go").write_text(GO)
    (folder / "package.json").write_text(json.dumps({"scripts": {"start": "./serve"}}))
    isolate = [need("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]
    with subprocess.Popen([*isolate, *command], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert "ready\n" in process.stdout
        first = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(first), signal.SIGTERM)
        try:
            process.wait(6)
        except subprocess.TimeoutExpired:
            process.kill()
        return "drained" in process.stdout.read()


@pytest.mark.soak
@pytest.mark.skipif(os.geteuid() != 0, reason="a PID namespace needs root")
@pytest.mark.parametrize("line", COMMANDS)
def test_there_is_a_finding_just_where_the_server_cannot_drain(line, tmp_path):
    command = shlex.split(line)
    need(command[0].replace("./serve", "sh"))

    found = "signal-not-forwarded" in rules_of(audit(text_of(container={"command": command})))

    assert found != drains(command, tmp_path)
