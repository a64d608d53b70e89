import re
from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.places import Place
from lastcall.objects.inventory.references import pod_selector
from lastcall.objects.workload import Workload

_RELEASE_LABELS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")
# 1.4.0 or a commit, but not the `v2` of a workload that runs beside `v1`.
_RELEASE = re.compile(r"\d\.\d|(?=[a-f]*\d)[0-9a-f]{7}")


@rule("Routing", "warning")
def selector_changes_with_release(workload: Workload) -> Iterator[Problem]:
    """A Service or disruption budget selects a label that changes with each release.

    When the next release is applied, the selector at once stops matching the running pods. The Service
    has no endpoint until a new pod is ready, and the budget no longer protects the old pods.

    Select only labels that stay the same, as the workload's own selector does.

    Such labels are `helm.sh/chart`, `chart`, `app.kubernetes.io/version` and any that holds the image's
    tag. A label in the workload's own selector cannot change, so it is not reported.
    """
    fixed = dig(workload.entry.spec, "selector", "matchLabels") or {}
    tags = {each.image.partition("@")[0].rpartition("/")[2].partition(":")[2] for each in workload.containers}
    for entry in (*(route.service for route in workload.routes), *workload.disruption_budgets):
        labels = (pod_selector(entry.obj) or {}).get("matchLabels", {})
        changing = [
            name
            for name, value in labels.items()
            if name not in fixed and (name in _RELEASE_LABELS or value in tags) and _RELEASE.search(value)
        ]
        if not changing:
            continue
        is_service = entry.key.kind == "Service"
        effect = (
            "it has no endpoint until a new pod is ready"
            if is_service
            else "it no longer protects the old pods"
        )
        names = " and ".join(changing)
        yield Problem(
            Place(entry, ("spec", "selector", *(() if is_service else ("matchLabels",)), changing[0])),
            f"{entry} selects by {names}. When the next release changes that, {effect}.",
            f"Remove {names} from the selector.",
        )
