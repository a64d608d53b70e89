"""Whose a workload is."""

from lastcall.objects.inventory.index import Entry, Inventory, Key


def team_of(inventory: Inventory, workload: Entry, label: str) -> str | None:
    """The label or annotation on the workload, its pods or its namespace. It must be in NAMED_ANNOTATIONS."""
    namespace = inventory.entry(Key("Namespace", "", workload.key.namespace))
    found = namespace.annotations | namespace.labels if namespace else {}
    return (found | workload.pod_labels | workload.annotations | workload.labels).get(label) or None
