import re

from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import milliseconds
from lastcall.objects.inventory.places import Setting
from lastcall.servers.property_files import key_of
from lastcall.servers.server import Obstacle, Remedy, Server
from lastcall.servers.spring_properties import properties

_GRACEFUL_SINCE = (3, 4)
# Maven's parent, or Gradle's plugin.
_VERSION = re.compile(
    r"""(?:spring-boot-starter-parent</artifactId>\s*<version>"""
    r"""|springframework\.boot["')]+ version ["'])(\d+)\.(\d+)"""
)


def _time(container: Container, name: str) -> Setting | None:
    option = properties(container).get(key_of(name))
    return option.setting(milliseconds) if option else None


def _version(container: Container) -> tuple[int, int] | None:
    builds = container.files.sources("pom.xml") + container.files.sources("build.gradle*")
    found = next(filter(None, (_VERSION.search(file.text) for file in builds)), None)
    return (int(found[1]), int(found[2])) if found else None


def _immediate(container: Container) -> Obstacle | None:
    option, version = properties(container).get(key_of("server.shutdown")), _version(container)
    mode = (option.text or "").lower() if option else None
    if option and mode == "immediate":
        return Obstacle(option.place, f"{option.name} is `immediate`", "Set it to `graceful`.")
    if mode == "graceful" or (not option and version and version >= _GRACEFUL_SINCE):
        return None
    place, fix = container.place.at("image"), "Set `server.shutdown=graceful`."
    if option or not version or container.environment.hides("SERVER_SHUTDOWN"):
        what = "whether Spring Boot's server.shutdown is `graceful`, the default only from 3.4,"
        return Obstacle(place, what, fix, certain=False)
    return Obstacle(place, "server.shutdown is not set, and its default before 3.4 is `immediate`", fix)


def _drain_limit(container: Container) -> Setting | None:
    if (obstacle := _immediate(container)) and obstacle.certain:
        return None
    return _time(container, "spring.lifecycle.timeout-per-shutdown-phase")


def _has_files(container: Container) -> bool:
    """Other frameworks have an application.yml too, with other names."""
    return any(
        key.startswith(("SPRING", "SERVERSHUTDOWN")) and " in " in option.name
        for key, option in properties(container).items()
    )


SERVER = Server(
    "Spring Boot",
    "From 3.4 it finishes open requests, within `spring.lifecycle.timeout-per-shutdown-phase` (30 s). "
    "Before, and with `server.shutdown=immediate`, it cuts them.",
    Remedy(
        "Set `SERVER_SHUTDOWN=graceful`, which needs Spring Boot 2.3 and is the default from 3.4.",
        variables={"SERVER_SHUTDOWN": "graceful"},
    ),
    drilled="4.2",
    programs=r"org\.springframework\.boot\.loader\.(launch\.)?\w+Launcher",
    images=r".*spring-?boot.*",
    variables=r"(?i:spring[._].*|server[._]shutdown)",
    flags=r"(--|-D)(spring\..*|server\.shutdown)",
    has_files=_has_files,
    drains_at=("SIGTERM", "SIGINT", "SIGHUP"),
    drain_limit=_drain_limit,
    obstacle=_immediate,
    keep_alive=lambda container: _time(container, "server.tomcat.keep-alive-timeout"),
    set_drain_limit="`spring.lifecycle.timeout-per-shutdown-phase={}s`",
    set_keep_alive="`server.tomcat.keep-alive-timeout={}s`",
)
