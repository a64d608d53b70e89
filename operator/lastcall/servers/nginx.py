import posixpath

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Setting, value_or_zero
from lastcall.servers.config_files import last_seconds, limit, named_file, statements, with_includes
from lastcall.servers.server import Remedy, Server


def _files(container: Container) -> list[File]:
    path = named_file(container, "-c") or "/etc/nginx/nginx.conf"

    def includes(file: File) -> list[str]:
        return [
            posixpath.join(posixpath.dirname(path), each.text or "") for each in statements([file], "include")
        ]

    # The packaged nginx.conf includes conf.d.
    files = container.files.find(path) or container.files.find("/etc/nginx/conf.d/*.conf")
    return with_includes(container, files, includes)


def _keep_alive(container: Container) -> Setting | None:
    """The longest, since a shorter one may be that of an upstream or of another server block."""
    settings = (each.setting() for each in statements(_files(container), "keepalive_timeout"))
    return max(settings, key=value_or_zero, default=None)


SERVER = Server(
    "nginx",
    "SIGTERM cuts open requests. SIGQUIT finishes them.",
    Remedy(
        "Stop nginx with SIGQUIT. The official image does; others need `STOPSIGNAL SIGQUIT`.",
        stop_signal="SIGQUIT",
    ),
    drilled="1.22",
    programs=r"nginx(-debug)?|openresty",
    images=r"(nginx(-unprivileged)?|openresty):.*",
    header=r"nginx|openresty",
    drains_at=("SIGQUIT",),
    drain_limit=lambda container: limit(
        last_seconds(statements(_files(container), "worker_shutdown_timeout"))
    ),
    keep_alive=_keep_alive,
    set_keep_alive="`keepalive_timeout {}s;`",
)
