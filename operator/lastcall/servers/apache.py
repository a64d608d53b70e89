import re

from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting
from lastcall.servers.config_files import directives, last_seconds, limit, named_file
from lastcall.servers.server import Remedy, Server


def _directive(container: Container, name: str) -> Setting | None:
    named = named_file(container, "-f")
    paths = [named] if named else ["/usr/local/apache2/conf/httpd.conf", "/etc/apache2/apache2.conf"]
    files = [file for path in paths for file in container.files.find(path)]
    return last_seconds(directives(files, name, r"[ \t]+(\S+)", re.IGNORECASE))


SERVER = Server(
    "Apache httpd",
    "SIGTERM cuts open requests. SIGWINCH finishes them.",
    Remedy(
        "Stop Apache with SIGWINCH. The official images do; others need `STOPSIGNAL SIGWINCH`.",
        stop_signal="SIGWINCH",
    ),
    drilled="2.4",
    programs=r"(httpd|apache2)(-foreground)?|apache2?ctl",
    images=r"(httpd|apache2?):.*|(php|wordpress|drupal|nextcloud):.*apache.*",
    header=r"Apache",
    drains_at=("SIGWINCH",),
    drain_limit=lambda container: limit(_directive(container, "GracefulShutdownTimeout")),
    keep_alive=lambda container: _directive(container, "KeepAliveTimeout"),
    set_keep_alive="`KeepAliveTimeout {}`",
)
