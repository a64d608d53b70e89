"""Drills of real workers, against a ledger of jobs that lastcall does not read."""

import asyncio
import os

import pytest

from lastcall.kube.resources import DEPLOYMENTS
from tests.support.job_workers import SETUPS, Worker, counts, start_broker
from tests.support.workloads import assert_outcome, drill, story

SOAK_RUNS = int(os.environ.get("LASTCALL_TEST_RUNS", 10))


@pytest.fixture
def workers_image():
    return os.environ.get("LASTCALL_TEST_WORKERS_IMAGE") or pytest.skip("needs scripts/workers-image")


async def agrees_with_the_ledger(kube, namespace, image, kind, setup):
    worker = await Worker(namespace, image, kind, setup).start(kube)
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


async def right_and_wrong(kube, namespace, image, kind):
    await asyncio.gather(
        *(agrees_with_the_ledger(kube, namespace, image, kind, each) for each in SETUPS[kind])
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

    for _ in range(SOAK_RUNS):
        await right_and_wrong(kube, namespace, workers_image, kind)
