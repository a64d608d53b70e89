import re
from collections.abc import Iterator

from lastcall.audit.problems import Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.timing import has_native_sleep
from lastcall.objects.containers import shell
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import dig
from lastcall.objects.workload import Workload
from lastcall.servers import recognise

_BARE_IMAGE = re.compile(
    r"distroless|chiseled|^ko://|(^|[:-])scratch\b|^cgr\.dev/chainguard/(?!wolfi|busybox|bash)"
)
# A path may hold a space, but a program on PATH has none in its name.
_UNSPLIT = re.compile(r"[\w-]+\s|/[\w/]+/(sleep|sh|bash)\s|\.?/\S+\s+-")
_HAS_TOOLS = re.compile(r":.*(debug|dev)\b")


@rule("Shutdown", "info")
def prestop_needs_binary(workload: Workload) -> Iterator[Problem]:
    """The preStop hook needs a program that the image may lack.

    A hook that cannot start fails at once, and the stop signal follows with no delay. `sleep` and `sh`
    are missing from distroless and scratch images, such as CoreDNS's.

    From Kubernetes 1.30, `preStop: {sleep: {seconds: N}}` needs nothing from the image.

    It is a warning where the image or its base is known to have no shell, and an error where the command
    cannot run in any image, such as `["sleep 5"]`.
    """
    native = has_native_sleep(workload)
    for container in workload.serving:
        argv = dig(container.spec, "lifecycle", "preStop", "exec", "command")
        if not argv:
            continue
        hook, program = container.hook, shell.basename(argv[0])
        place = container.hook_place.at("exec", "command")
        if _UNSPLIT.match(argv[0]):
            message = "The hook's whole command is one list item, so its program is not found. It fails."
            yield Problem(place, message, "Make each word a separate item.", "error", container.name)
            continue
        if program == "sleep" and "$" in "".join(argv):
            message = "Nothing expands variables in a hook's arguments, so sleep fails at once."
            yield Problem(place, message, "Write the number, or run it in a shell.", "error", container.name)
            continue
        bare = _has_no_shell(container)
        replaceable = native and hook.only_sleeps and workload.owns(container)
        if program not in ("sleep", *shell.SHELLS) or not (bare or replaceable):
            continue
        lack = "its image has none" if bare else "a slimmer image would lack it"
        sleep = "Use the native `preStop.sleep`, which needs no program."
        yield Problem(
            place,
            f"The preStop hook needs `{program}`, and {lack}. A failed hook delays nothing.",
            sleep if native else "Add the program to the image, or delay the shutdown in the application.",
            "warning" if bare else None,
            container.name,
            (
                Edit((*container.hook_place.path, "exec"), None),
                Edit((*container.hook_place.path, "sleep", "seconds"), round(hook.seconds)),
            )
            if replaceable
            else (),
        )


def _has_no_shell(container: Container) -> bool:
    image = container.image_config
    # A Dockerfile may copy the tools in.
    if re.search(
        r"(?im)^\s*(COPY|ADD)\b.*(busybox|\b(sleep|bash)\b|/bin/sh\b| /(usr/)?(bin/?)? /)", image.recipe or ""
    ):
        return False
    server = recognise(container)
    # Bitnami builds its images on Debian.
    bare = server and not server.has_shell and image.base == container.image and "bitnami" not in image.base
    return bool(bare or (_BARE_IMAGE.search(image.base) and not _HAS_TOOLS.search(image.base)))
