"""What the audit could not look at in a workload, whichever rule would have needed it."""

from collections.abc import Iterator

from lastcall.audit.problems import Doubt
from lastcall.audit.rules import RULES
from lastcall.objects.containers.container import Container
from lastcall.objects.workload import Workload

UNREAD_IMAGE = Doubt(
    "its image was not read, so what gets the stop signal is unknown; use --dockerfile or --registry"
)
UNSEEN_JOBS = Doubt(
    "it gets no requests, and whether it finishes its jobs is unknown; `lastcall drill` can tell"
)


def blind_spots(workload: Workload) -> Iterator[tuple[str, Doubt]]:
    """Each with the name of the rule that it leaves open. A passed drill has seen what manifests hide."""
    if workload.is_only_a_template:
        return
    if unread := workload.inventory.unread:
        # Any rule may rest on a neighbour, but those that need one were not run at all.
        skipped = (name for name, rule in RULES.items() if not unread.isdisjoint(rule.needs))
        message = "objects that may bear on it could not be listed; allow `list` on the kinds not checked"
        yield next(skipped, "prestop-missing"), Doubt(message)
    if workload.evidence and workload.evidence.verdict == "pass":
        return
    mains = workload.serving or [each for each in workload.containers if each.is_main and not each.native]
    if any(map(_is_unread, mains)):
        yield "signal-not-forwarded", UNREAD_IMAGE
    if workload.containers and not workload.routes and not workload.may_lack_its_service:
        yield "grace-too-short", UNSEEN_JOBS


def _is_unread(container: Container) -> bool:
    image = container.image_config
    return (image.entrypoint is None and image.cmd is None) or not container.launch.command
