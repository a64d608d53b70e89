"""The audit finds fault with a real worker's settings exactly where that worker leaves its job unfinished."""

import contextlib
import os
import signal
import subprocess
import time
import venv

import pytest
import yaml

from lastcall.drill.running.process import free_port
from lastcall.objects.containers.container import Container
from lastcall.servers import SERVERS, drain_limit
from tests.servers.real_workers import WORKERS
from tests.support.manifests import audit, rules_of, text_of
from tests.support.programs import need

pytestmark = pytest.mark.soak


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def python_workers(tmp_path_factory):
    """The folder of the latest Celery, Dramatiq and RQ."""
    folder = tmp_path_factory.mktemp("workers")
    venv.create(folder, with_pip=True)
    packages = ["celery", "dramatiq", "rq", "redis", "packaging"]
    subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    return folder / "bin"


@pytest.fixture
def finishes(tmp_path, python_workers, monkeypatch):
    """Whether a worker that is stopped during its job finishes it."""
    monkeypatch.setenv("PATH", str(python_workers), prepend=os.pathsep)
    port, log = free_port(), tmp_path / "redis.log"
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", tmp_path, "--logfile", log]
    url = f"redis://127.0.0.1:{port}"

    def run(name, command, variables=(), stop="SIGTERM"):
        env = os.environ | {"REDIS_URL": url, "RQ_REDIS_URL": url, **dict(variables)}
        WORKERS[name].add_job(tmp_path, env)
        need(command[0])
        # A shell makes its background commands ignore SIGQUIT, which a container's first process does not.
        start = ["env", "--default-signal", *command]
        with subprocess.Popen(start, cwd=tmp_path, env=env, start_new_session=True) as worker:
            try:
                wait_for((tmp_path / "started").exists)
                time.sleep(0.5)
                worker.send_signal(signal.Signals[stop])
                wait_for(lambda: worker.poll() is not None or (tmp_path / "done").exists())
                return (tmp_path / "done").exists()
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)

    with subprocess.Popen([need("redis-server"), *options]) as redis:
        try:
            wait_for(lambda: log.exists() and "Ready to accept" in log.read_text())
            yield run
        finally:
            redis.kill()


CASES = yaml.safe_load("""
- {name: Celery, ends: true}
- {name: Celery, stop: SIGINT, ends: true}
- {name: Celery, stop: SIGQUIT, ends: false}
- {name: Celery, env: {REMAP_SIGTERM: SIGQUIT}, ends: false}
- {name: Celery, init: dumb-init, ends: false}
- {name: Celery, init: dumb-init, flags: --pool threads, ends: true}
- {name: Celery, init: dumb-init, flags: --pool solo, ends: true}
- {name: Celery, init: dumb-init, stop: SIGINT, ends: true}
- {name: Celery, init: dumb-init -c, ends: true}
- {name: Celery, init: dumb-init, env: {DUMB_INIT_SETSID: "0"}, ends: true}
- {name: Celery, init: tini -s --, ends: true}
- {name: Celery, init: tini -sg --, ends: false}
- {name: Celery, init: tini -s --, env: {TINI_KILL_PROCESS_GROUP: "0"}, ends: false}
- {name: RQ, ends: true}
- {name: RQ, stop: SIGINT, ends: true}
- {name: RQ, stop: SIGQUIT, ends: false}
- {name: RQ, init: dumb-init, ends: true}
- {name: Dramatiq, ends: true}
- {name: Dramatiq, stop: SIGINT, ends: true}
- {name: Dramatiq, stop: SIGQUIT, ends: false}
- {name: Dramatiq, init: dumb-init, stop: SIGINT, ends: true}
- {name: Dramatiq, flags: --worker-shutdown-timeout 0, ends: false}
- {name: Sidekiq, ends: true}
- {name: Sidekiq, stop: SIGINT, ends: true}
- {name: Sidekiq, stop: SIGQUIT, ends: false}
- {name: Sidekiq, init: dumb-init, ends: true}
""")


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(map(str, case.values())))
def test_the_audit_agrees_with_the_worker(case, finishes):
    command = f"{case.get('init', '')} {WORKERS[case['name']].command} {case.get('flags', '')}".split()
    env, stop = case.get("env", {}), case.get("stop", "SIGTERM")
    container = {"command": command, "lifecycle": {"stopSignal": stop}}

    rules = rules_of(audit(text_of(service=None, hook=None, env=env, container=container)))

    assert finishes(case["name"], command, env, stop) == case["ends"]
    assert ("drain-disabled" not in rules) == case["ends"]


@pytest.mark.parametrize("name", ["Sidekiq", "Dramatiq"])
@pytest.mark.parametrize("seconds", [1, 8])
def test_a_drain_limit_is_written_and_read_in_the_workers_unit(name, seconds, finishes):
    command = [*WORKERS[name].command.split(), *SERVERS[name].drain_flags(seconds)]

    assert drain_limit(Container.alone({"command": command})).value == seconds
    assert finishes(name, command) == (seconds > 4)
