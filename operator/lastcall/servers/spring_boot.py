from lastcall.objects.containers import Container
from lastcall.objects.fields import milliseconds
from lastcall.objects.places import Setting
from lastcall.servers.server import Obstacle, Remedy, Server
from lastcall.servers.spring_properties import key_of, properties


def _time(container: Container, name: str) -> Setting | None:
    option = properties(container).get(key_of(name))
    return option.setting(milliseconds) if option else None


def _immediate(container: Container) -> Obstacle | None:
    option = properties(container).get(key_of("server.shutdown"))
    if not option or (option.text or "").lower() != "immediate":
        return None
    return Obstacle(option.place, f"{option.name} is `immediate`", "Set it to `graceful`.")


def _drain_limit(container: Container) -> Setting | None:
    return None if _immediate(container) else _time(container, "spring.lifecycle.timeout-per-shutdown-phase")


def _has_files(container: Container) -> bool:
    """Other frameworks have an application.yml too, with other names."""
    return any(
        key.startswith(("SPRING", "SERVERSHUTDOWN")) and " in " in option.name
        for key, option in properties(container).items()
    )


SERVER = Server(
    "Spring Boot",
    "From 3.4 it finishes open requests, within `spring.lifecycle.timeout-per-shutdown-phase` (30 s). "
    "Before, it cuts them.",
    Remedy(
        "Set `SERVER_SHUTDOWN=graceful`, which needs Spring Boot 2.3 and is the default from 3.4.",
        variables={"SERVER_SHUTDOWN": "graceful"},
    ),
    drilled=None,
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
