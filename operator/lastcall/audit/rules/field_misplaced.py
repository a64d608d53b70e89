from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.unknown_fields import correction, unknown_fields
from lastcall.objects.workload import Workload


@rule("Shutdown", "error")
def field_misplaced(workload: Workload) -> Iterator[Problem]:
    """A shutdown setting is misspelt, or in a place where Kubernetes does not read it.

    `terminationGracePeriodSeconds` belongs to the pod's spec, `lifecycle` to a container, and `preStop`
    to its `lifecycle`. Anywhere else, or under another name such as `preStopHook`, the API server drops
    the field, or refuses the object if the client asks for strict validation, as kubectl does.

    Rename or move the field. `lastcall fix` leaves the workload alone until then. A probe's own
    `terminationGracePeriodSeconds` is another setting and is not reported.
    """
    holder = workload.template.entry
    for path in unknown_fields(holder.obj):
        name = str(path[-1])
        if "grace" in name.lower():
            effect = f"The pod gets {workload.grace} s."
        else:
            effect = "No probe runs from it." if "probe" in name.lower() else "No hook runs from it."
        yield Problem(
            workload.template._replace(path=path),
            f"Kubernetes has no field {name} here, and drops it or refuses the object. {effect}",
            correction(path),
            container=dig(holder.obj, *path[:5], "name") if len(path) > 5 else None,
        )
