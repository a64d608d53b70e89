from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting
from lastcall.servers.config_files import last_seconds, named_file, statements
from lastcall.servers.server import Remedy, Server


def _lameduck(container: Container) -> Setting | None:
    files = container.files.find(named_file(container, "--?conf") or "Corefile")
    return last_seconds(statements(files, "lameduck"))


SERVER = Server(
    "CoreDNS",
    "Serves on for the `lameduck` of its `health` plugin (0 s). Its image has no `sleep` for a hook.",
    Remedy("In place of a sleep, set `lameduck` in the `health` block of the Corefile."),
    drilled=None,
    programs=r"coredns",
    images=r"(mirrored-coredns-)?coredns:.*",
    drains_at=("SIGTERM", "SIGINT"),
    has_shell=False,
    set_delay="`lameduck {}s` in the `health` block of the Corefile",
    delay=_lameduck,
)
