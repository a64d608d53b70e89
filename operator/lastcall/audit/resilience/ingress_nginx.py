"""ingress-nginx's annotations."""

from collections.abc import Iterator
from math import inf

from lastcall.audit.problems import Problem
from lastcall.audit.resilience_settings import ResilienceSetting, Retry, Timeout, timed
from lastcall.objects.fields.paths import number
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.routing.balancers import ingress_class
from lastcall.objects.workload import Workload

_PREFIX = "nginx.ingress.kubernetes.io/"
_CONDITIONS, _TRIES, _WINDOW = (f"proxy-next-upstream{suffix}" for suffix in ("", "-tries", "-timeout"))


def read(workload: Workload) -> Iterator[ResilienceSetting]:
    for route in workload.routes:
        for ingress in route.fronted_by("Ingress"):
            annotated = any(name.startswith(_PREFIX) for name in ingress.annotations)
            if "nginx" in ingress_class(ingress) or annotated:
                yield from _settings(ingress)


def _settings(ingress: Entry) -> Iterator[ResilienceSetting]:
    notes = {name.removeprefix(_PREFIX): value for name, value in ingress.annotations.items()}

    def at(name: str) -> Place:
        return Place(ingress, ("metadata", "annotations", _PREFIX + name))

    def setting(name: str, default: int) -> Setting:
        return Setting(name, number(notes.get(name, default)), at(name), name not in notes)

    yield Timeout(at("proxy-read-timeout"), str(ingress), setting("proxy-read-timeout", 60))
    chosen = next((name for name in (_CONDITIONS, _TRIES, _WINDOW) if name in notes), None)
    if chosen is None:
        return
    conditions, tries = notes.get(_CONDITIONS, "").split(), setting(_TRIES, 3)
    if "off" in conditions or tries.value == 0:
        tries = Setting(_TRIES, 1 if "off" in conditions else inf, tries.place)
    retry = Retry(
        at(chosen),
        str(ingress),
        "edge",
        tries,
        setting("proxy-connect-timeout", 5),
        timed(_WINDOW, notes.get(_WINDOW), at(_WINDOW)),
        repeats_writes="surely" if "non_idempotent" in conditions else "no",
    )
    if not retry.active:
        retry.flaws.append(
            Problem(
                at(_CONDITIONS if "off" in conditions else _TRIES),
                "nginx tries no other pod, so a connection that a stopping pod refuses ends as a 502.",
                "Set proxy-next-upstream to `error timeout`, and allow at least 2 tries.",
            )
        )
    yield retry
