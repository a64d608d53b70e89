"""Drills of workers. The real ones keep a ledger of jobs that lastcall does not read."""

import asyncio
import os
import shlex

import pytest

from lastcall.kube.resources import DEPLOYMENTS
from tests.support.job_workers import PATTERNS, SETUPS, Worker, always_busy, counts, deploy_busy, start_broker
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    reach_phase,
    result_of,
    set_env,
    start_cli,
    story,
    workload,
)

SOAK_RUNS = int(os.environ.get("LASTCALL_TEST_RUNS", 10))


@pytest.fixture
def workers_image(lab):
    return os.environ.get("LASTCALL_TEST_WORKERS_IMAGE") or pytest.skip("needs `make soak-workers`")


async def agrees_with_the_ledger(kube, namespace, image, kind, setup, replicas):
    worker = await Worker(namespace, image, kind, setup, replicas).start(kube)
    if image == os.environ.get("LASTCALL_TEST_WORKERS_IMAGE"):
        await worker.enqueue_directly(kube)

    result = await drill(*worker.target, "--yes", *worker.patterns, "--enqueue", worker.enqueue)

    ledger = await worker.ledger()
    await kube.delete(DEPLOYMENTS, namespace, worker.name)
    print(kind, result["verdict"], counts(result), ledger, result["duration"])
    assert counts(result) == ledger, story(result)
    assert bool(ledger["lost"] or ledger["repeated"]) == bool(setup.cause)
    assert_outcome(result, setup.cause)
    assert {fault["ending"] for fault in result["jobs"]["faults"]} == {setup.ending} - {None}


async def right_and_wrong(kube, namespace, image, kind, replicas=1):
    await asyncio.gather(
        *(agrees_with_the_ledger(kube, namespace, image, kind, each, replicas) for each in SETUPS[kind])
    )


async def test_counts_agree_with_the_ledger(kube, namespace, servers_image):
    await start_broker(kube, namespace, servers_image, "redis")

    await asyncio.gather(
        *(right_and_wrong(kube, namespace, servers_image, kind) for kind in ("celery-redis", "homemade"))
    )


@pytest.mark.soak
@pytest.mark.timeout(2400)
@pytest.mark.parametrize("kind", SETUPS)
async def test_counts_agree_with_the_ledger_in_every_run(kube, namespace, workers_image, kind):
    await start_broker(kube, namespace, workers_image, kind)

    for run in range(SOAK_RUNS):
        await right_and_wrong(kube, namespace, workers_image, kind, replicas=1 if run % 5 else 2)


def check_of_jobs(result):
    return next(
        (each["state"], each["reason"]) for each in result["checks"] if each["check"] == "finishes-jobs"
    )


@pytest.mark.soak
@pytest.mark.parametrize(("drops", "cause"), [(False, None), (True, "job-lost")])
async def test_a_watched_deploy_counts_jobs_by_the_annotations(kube, namespace, image, here, drops, cause):
    await deploy_busy(kube, namespace, image, "web", drops=drops)
    watch = await start_cli("watch", "deploy/web", "-o", "json", *here)
    await reach_phase(watch, "Waiting for a deploy")

    await set_env(kube, namespace, "web")

    result = await result_of(watch)
    assert_outcome(result, cause)
    assert result["jobs"]["lost"] == drops


@pytest.mark.soak
async def test_a_pod_that_serves_and_works_gets_both_kinds_of_check(kube, namespace, image, here):
    server = shlex.join(["python3", "-m", "lastcall.demo"])
    command = always_busy(drops=True, first=f"{server} &")
    await deploy(kube, namespace, workload(image, command, replicas=1, pre_stop=4))

    result = await drill("deploy/web", "--rate", 20, *PATTERNS, *here)

    assert check_of_jobs(result) == ("violated", "job-lost"), story(result)
    assert result["requests"]
    assert "accepts-connections" in [each["check"] for each in result["checks"]]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("width", "expected"), [(1, ("violated", "job-lost")), (200, ("not-measured", "log-gap"))]
)
async def test_a_flood_is_followed_until_the_log_is_rotated(kube, namespace, image, here, width, expected):
    """10,000 lines a second. The kubelet looks every 10 s for logs of over 10 MiB, and stamps each line."""
    flood = f"import time\nwhile True: print('{'x' * width}\\n' * 1000, end='', flush=True); time.sleep(0.1)"
    # It begins with the drill, so that the short lines do not fill a file.
    first = f"(until [ -e /app/go ]; do sleep 0.2; done; {shlex.join(['python3', '-c', flood])}) &"
    # A job that begins after the gap can still be seen to be lost, but a right worker cannot pass.
    await deploy_busy(kube, namespace, image, "web", drops=width == 1, first=first)
    kubectl = f"kubectl -n {namespace}"
    start = f"$({kubectl} logs deploy/web --timestamps --limit-bytes 30)"
    rotated = f'was={start}; while [ "{start}" = "$was" ]; do sleep 1; done; sleep 2'
    pause = "sleep 3" if width == 1 else rotated
    trigger = f"{kubectl} exec deploy/web -- touch /app/go; {pause}; {kubectl} rollout restart deploy/web"

    result = await drill("deploy/web", "--trigger", trigger, *here)

    assert check_of_jobs(result) == expected, story(result)
    assert result["jobs"]["lost"] == (width == 1)
