"""Keeps the jobs of one copy from the others, by a queue for each or by taking turns. Pure."""

from lastcall.drill.stage import Plan
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions, DrillOptions

COPY_ID = "{copy}"
"""Stands for a copy's id in --env and --enqueue."""


def check_queues(cluster: ClusterOptions, options: DrillOptions) -> None:
    if (enqueue := options.jobs.enqueue) and (COPY_ID in enqueue) != _names_each_copy(cluster):
        raise InputError(f"{COPY_ID} must be in both --env and --enqueue, or the jobs go to another queue")


def share_a_queue(plan: Plan, cluster: ClusterOptions, options: DrillOptions) -> bool:
    """Whether a job that one copy puts back could start in another, where no round would see it."""
    runs_jobs = options.jobs.asked_for or (plan.worker and not (plan.no_jobs or options.no_jobs))
    return runs_jobs and not _names_each_copy(cluster)


def with_own_env(cluster: ClusterOptions, copy_id: str) -> ClusterOptions:
    env = {name: value.replace(COPY_ID, copy_id) for name, value in cluster.seal.env.items()}
    return cluster.model_copy(update={"seal": cluster.seal.model_copy(update={"env": env})})


def with_own_enqueue(options: DrillOptions, copy_id: str) -> DrillOptions:
    enqueue = options.jobs.enqueue and options.jobs.enqueue.replace(COPY_ID, copy_id)
    return options.model_copy(update={"jobs": options.jobs.model_copy(update={"enqueue": enqueue})})


def _names_each_copy(cluster: ClusterOptions) -> bool:
    return any(COPY_ID in value for value in cluster.seal.env.values())
