from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.model.plural import count
from lastcall.objects.fields.paths import scaled
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place
from lastcall.objects.rollout import AUTOSCALERS
from lastcall.objects.workload import Replicas, Workload

# Each workload counts the others, so a budget over thousands would take quadratic time.
_MOST_WORKLOADS = 100
_EFFECT = "A node drain hangs until someone forces it."


@rule("Rollout", "error", needs=AUTOSCALERS)
def pdb_blocks_eviction(workload: Workload) -> Iterator[Problem]:
    """A disruption budget allows no eviction at all.

    With `maxUnavailable: 0`, a `minAvailable` that needs every replica (percentages round up), or two
    budgets on one pod, the API server refuses each eviction. Node drains hang, and are then forced
    with no regard for the budget. Replicas of all workloads that the budget selects count.

    Use one budget, with `maxUnavailable: 1`.

    It is a warning if it blocks only at an autoscaler's minimum. It is also a warning for a single pod that
    holds data, where it may be intended.
    """
    budgets = workload.disruption_budgets
    if not budgets or not workload.replicas or workload.replicas.most == 0:
        return
    if len(budgets) > 1:
        yield Problem(
            Place(budgets[1], ("spec", "selector")),
            f"{budgets[0]} and {budgets[1]} select the same pods, so none can be evicted. {_EFFECT}",
            "Let only one budget select these pods.",
        )
    for budget in budgets:
        yield from _judge(workload, budget, workload.replicas)


def _judge(workload: Workload, budget: Entry, replicas: Replicas) -> Iterator[Problem]:
    field = "maxUnavailable" if "maxUnavailable" in budget.spec else "minAvailable"
    value = budget.spec.get(field)

    def blocks(pods: int) -> bool:
        limit = scaled(value or 0, pods, round_up=True)
        return limit == 0 if field == "maxUnavailable" else limit >= pods

    if not blocks(replicas.fewest):
        return
    fewest, most, _ = replicas
    with_any_number = blocks(2**31)
    for index, other in enumerate(() if with_any_number else workload.view.others_selected(budget)):
        if other is workload.template.entry:
            continue
        theirs = workload.replicas_of(other)
        if theirs is None or index > _MOST_WORKLOADS:
            return
        fewest, most = fewest + theirs.fewest, most + theirs.most
        if not blocks(fewest):
            return
    pods = "" if with_any_number else f" with {count(fewest, 'replica')}"
    when = "" if blocks(most) else ", the autoscaler's minimum"
    if workload.is_single_writer:
        fix = "Keep it if someone moves this pod by hand before each drain. Otherwise use maxUnavailable: 1."
    elif with_any_number or workload.is_store:
        fix = "Use maxUnavailable: 1."
    else:
        fix = "Use maxUnavailable: 1, or run more replicas."
    yield Problem(
        Place(budget, ("spec", field)),
        f"{field} {value} allows no eviction{pods}{when}. {_EFFECT}",
        fix,
        None if blocks(most) and not workload.is_single_writer else "warning",
    )
