"""Make a shell hand its place to the server, so that the server gets the stop signal."""

from lastcall.audit.problems import Edit
from lastcall.objects.containers import shell
from lastcall.objects.containers.container import Container

# What may follow the server in a script: `exec` drops it, and nothing is lost.
_HARMLESS = ("echo", "printf", "true", ":", "exit")


def exec_edits(container: Container) -> tuple[Edit, ...]:
    """Put `exec` before the server in the manifest's `sh -c` script. Empty if that would change more."""
    if len(container.launch.scripts) != 1:
        return ()
    script = container.launch.scripts[0]
    *path, index = script.place.path
    if not script.could_exec or not isinstance(index, int):
        return ()
    words = list(container.spec[str(path[-1])])
    # The script as it is written, before the kubelet has expanded `$(NAME)` in it.
    written = shell.parse(words[index]) or ()
    position = script.commands.index(script.last)
    if len(written) != len(script.commands) or any(
        each.program not in _HARMLESS or each.redirected for each in written[position + 1 :]
    ):
        return ()
    source, start = words[index].encode(errors="replace"), written[position].offset
    words[index] = (source[:start] + b"exec " + source[start:]).decode()
    return (Edit(tuple(path), words),)
