from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields import dig
from lastcall.objects.places import Place
from lastcall.objects.workload import Workload

_GRACE = "terminationGracePeriodSeconds"
_HOMES = {
    _GRACE: "the pod's spec, beside `containers`",
    "lifecycle": "a container",
    "preStop": "the container's `lifecycle`",
}


@rule("Shutdown", "error")
def field_misplaced(workload: Workload) -> Iterator[Problem]:
    """A shutdown setting is in a place where Kubernetes does not read it.

    `terminationGracePeriodSeconds` belongs to the pod's spec, `lifecycle` to a container, and `preStop`
    to its `lifecycle`. Anywhere else, the API server drops the field, or refuses the object if the client
    asks for strict validation, as kubectl does.

    Move the field. A probe's own `terminationGracePeriodSeconds` is another setting and is not reported.
    """
    template = workload.template
    places = (workload.place.at("spec", _GRACE), template.at(_GRACE), template.at("spec", "lifecycle"))
    yield from (_misplaced(workload, place) for place in places if _is_set(place))
    for container in workload.containers:
        at = container.place.at
        places = (at(_GRACE), at("lifecycle", _GRACE), at("preStop"))
        yield from (_misplaced(workload, place, container.name) for place in places if _is_set(place))


def _is_set(place: Place) -> bool:
    return dig(place.entry.obj, *place.path) is not None


def _misplaced(workload: Workload, place: Place, container: str | None = None) -> Problem:
    field = str(place.path[-1])
    effect = f"The pod gets {workload.grace} s." if field == _GRACE else "No hook runs from it."
    return Problem(
        place,
        f"Kubernetes has no field {field} here, and drops it or refuses the object. {effect}",
        f"Move it to {_HOMES[field]}.",
        container=container,
    )
