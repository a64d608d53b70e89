"""The search for a worker's patch, and how its copies' jobs are kept apart."""

import pytest

from lastcall.drill.stage import Plan
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import Advice
from lastcall.model.errors import InputError
from lastcall.model.jobs import JobOptions, Jobs
from lastcall.model.options import ClusterOptions, DrillOptions
from lastcall.model.seal import SealOptions
from lastcall.prove.queues import check_queues, share_a_queue, with_own_enqueue, with_own_env
from lastcall.report.views import view_of
from tests.prove.test_search import container_of, drilled, merged, prove
from tests.support.workloads import workload

TARGET = WorkloadRef(kind="Deployment", namespace="shop", name="worker")


def worker(*command, **options):
    body = workload("shop/worker:1", list(command), name="worker", probe=None, **options)
    del container_of(body)["ports"]
    return body


def grace_of(obj):
    return obj["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]


def with_jobs(obj, cause, advice=None):
    result = drilled(obj, {cause: 0} if cause else {})
    result.jobs = Jobs(started=8, done=6 if cause else 8, lost=2 if cause else 0, longest_seconds=8)
    for each in result.causes:
        each.container, each.advice = "web", advice
    return result


async def test_a_worker_under_a_shell_gets_exec_and_time_but_no_sleep():
    def behave(obj):
        if not container_of(obj)["command"][2].startswith("exec "):
            return with_jobs(obj, "killed-at-deadline")
        return with_jobs(obj, "killed-at-deadline" if grace_of(obj) < 8 else None, Advice(grace_seconds=30))

    original = worker("sh", "-c", "celery -A shop worker; true", grace=3)

    result = await prove(original, behave)

    assert merged(original, result.patch) == worker("sh", "-c", "exec celery -A shop worker; true", grace=30)
    assert view_of(result).headline == "Proven with a patch: 2 of 8 jobs lost before, 0 of 8 jobs lost after"


async def test_a_worker_that_gives_up_gets_a_longer_timeout_and_the_grace_period_for_it():
    original = worker("sidekiq", "-t", "1")

    result = await prove(
        original, lambda obj: with_jobs(obj, None if "args" in container_of(obj) else "job-repeated")
    )

    patched = merged(original, result.patch)
    assert (result.verdict, container_of(patched)["args"], grace_of(patched)) == (
        "pass",
        ["--timeout", "30"],
        35,
    )


async def test_an_init_that_signals_the_pool_is_told_not_to_in_one_wave():
    def behave(obj):
        return with_jobs(obj, None if "DUMB_INIT_SETSID" in str(obj) else "job-lost")

    result = await prove(worker("dumb-init", "celery", "-A", "shop", "worker"), behave)

    assert (result.verdict, len(result.rounds)) == ("pass", 4)
    assert [each.cause for each in result.changes] == ["job-lost"]


async def test_a_worker_that_drops_its_job_gets_advice_and_no_patch():
    result = await prove(worker("./work"), lambda obj: with_jobs(obj, "job-lost"))

    assert (result.verdict, result.patch, result.code_fixes) == ("fail", {}, ["Drain at SIGTERM."])


def given(queue, enqueue):
    cluster = ClusterOptions(seal=SealOptions(env={"QUEUE": queue}))
    return cluster, DrillOptions(jobs=JobOptions(enqueue=enqueue))


def test_each_copy_gets_its_own_queue():
    cluster, options = given("q-{copy}", "add q-{copy} {id}")

    assert with_own_env(cluster, "a1").seal.env == {"QUEUE": "q-a1"}
    assert with_own_enqueue(options, "a1").jobs.enqueue == "add q-a1 {id}"


@pytest.mark.parametrize(
    ("plan", "queue", "enqueue", "shared"),
    [
        ({"worker": True}, "q", None, True),
        ({}, "q", "add q", True),
        ({"worker": True}, "q-{copy}", "add q-{copy}", False),
        ({"worker": True, "no_jobs": True}, "q", None, False),
        ({}, "q", None, False),
    ],
)
def test_copies_with_jobs_share_a_queue_unless_each_names_its_own(plan, queue, enqueue, shared):
    assert share_a_queue(Plan(TARGET, "cluster", **plan), *given(queue, enqueue)) == shared


@pytest.mark.parametrize(("queue", "enqueue"), [("q", "add q-{copy}"), ("q-{copy}", "add q")])
def test_jobs_for_a_queue_that_no_copy_reads_are_refused(queue, enqueue):
    with pytest.raises(InputError, match="both --env and --enqueue"):
        check_queues(*given(queue, enqueue))
