"""Work that is shared among the cores gives what one process would."""

import json
import os
import signal
import subprocess
import sys

import pytest

from lastcall.audit.forks import FEWEST_PER_PROCESS
from tests.support.manifests import WEB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
ITEMS = 3 * FEWEST_PER_PROCESS


def run(work, cores=3):
    """In a process of its own, since pytest's may have threads."""
    script = (
        "import json, os; from lastcall.audit.forks import in_forks; parent = os.getpid(); "
        f"print(json.dumps(in_forks(lambda n: {work}, range({ITEMS}))))"
    )
    return subprocess.run(
        [sys.executable, f"-Xcpu_count={cores}", "-c", script], capture_output=True, text=True
    )


def test_results_keep_their_order():
    numbers, processes = zip(*json.loads(run("(n, os.getpid())").stdout), strict=True)

    assert (list(numbers), len(set(processes))) == (list(range(ITEMS)), 3)


def test_the_share_of_a_fork_that_is_killed_is_done_again():
    done = run(f"n if os.getpid() == parent else os.kill(os.getpid(), {signal.SIGKILL.value})")

    assert json.loads(done.stdout) == list(range(ITEMS))


@pytest.mark.parametrize("item", [0, ITEMS - 1])
def test_an_error_is_raised_once_wherever_it_happens(item):
    done = run(f"1 / (n - {item})")

    assert (done.returncode, done.stdout, done.stderr.count("Traceback")) == (1, "", 1)


@pytest.mark.parametrize("command", ["audit", "fix"])
def test_a_large_input_gives_the_same_on_one_core_and_on_two(command, lastcall, tmp_path):
    count = 2 * FEWEST_PER_PROCESS
    (tmp_path / "all.yaml").write_text("---\n".join(WEB.replace("web", f"app-{n}") for n in range(count)))
    # Only the last workload uses the profile, and so only the fork would see that.
    selector = {"matchLabels": {"last": "yes"}}
    last = WEB.replace("  name: web\n", "  name: web\n  labels: {last: 'yes'}\n", 1)
    (tmp_path / "last.yaml").write_text(last)
    profile = {"apiVersion": "lastcall.dev/v1alpha1", "kind": "ResilienceProfile", "metadata": {"name": "p"}}
    (tmp_path / "profile").write_text(json.dumps(profile | {"spec": {"selector": selector}}))

    one, two = (
        lastcall(
            command, tmp_path, "--profile", tmp_path / "profile", env=os.environ | {"PYTHON_CPU_COUNT": cores}
        )
        for cores in "12"
    )

    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)
    assert f"{count + 1} findings" in one.stdout + one.stderr
    assert "selects none" not in two.stdout + two.stderr


def test_documents_that_a_fork_parses_keep_their_lines(lastcall, tmp_path):
    merged = WEB.replace(
        "    spec:\n      containers:",
        "    spec:\n      <<: {terminationGracePeriodSeconds: 0}\n      containers:",
    )
    filler = ["{apiVersion: v1, kind: Secret, metadata: {name: filler}}\n"] * 2 * FEWEST_PER_PROCESS
    text = "---\n".join([*filler, merged, "kind: Service\nspec: a: b\n"])
    (tmp_path / "all.yaml").write_text(text)

    done = lastcall("audit", tmp_path / "all.yaml", env=os.environ | {"PYTHON_CPU_COUNT": "2"})

    for marker in ("<<:", "a: b"):
        line = text[: text.index(marker)].count("\n") + 1
        assert f"all.yaml:{line}" in done.stdout + done.stderr
