import posixpath

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Setting
from lastcall.servers.config_files import directives, last_seconds, named_file, with_includes
from lastcall.servers.server import USUAL_DRAIN_SECONDS, Remedy, Server

_NAME = "process_control_timeout"
_VALUE = r"[ \t]*=([^;\n]*)"
_OFFICIAL = "/usr/local/etc"


def _includes(file: File) -> list[str]:
    return [posixpath.join("/usr/local", each.text or "") for each in directives([file], "include", _VALUE)]


def _drain_limit(container: Container) -> Setting | None:
    """Unlike other servers' defaults, its 0 counts, wherever all of the configuration can be seen."""
    named = named_file(container, "-y|--fpm-config")
    main = container.files.find(named or f"{_OFFICIAL}/php-fpm.conf")
    pools = [] if named or main else container.files.find(f"{_OFFICIAL}/php-fpm.d/*.conf")
    files = with_includes(container, main + pools, _includes)
    if written := directives(files, _NAME, _VALUE):
        return last_seconds(
            [written[-1]._replace(text=container.environment.expand_in_shell(written[-1].text or ""))]
        )
    whole = bool(main) and not any(map(_includes, files))
    seen = whole or (not named and _is_as_shipped(container))
    return Setting(
        _NAME, 0 if seen else None, main[0].place if main else container.place.at("image"), default=True
    )


def _is_as_shipped(container: Container) -> bool:
    """Whether nothing that was not read can have changed the official image's configuration."""
    recipe, command = container.image_config.recipe, container.command_line
    return (
        recipe is not None
        and "php:" in container.image_config.base
        and not any(word in recipe for word in (_NAME, "--from", "fpm.d", "fpm.conf"))
        and len(container.launch.command) == len(command)
        and not container.files.hides(f"{_OFFICIAL}/php-fpm.d")
        and not container.files.hides(f"{_OFFICIAL}/php-fpm.conf")
    )


SERVER = Server(
    "php-fpm",
    "SIGTERM cuts open requests. So does SIGQUIT, until `process_control_timeout` is set.",
    Remedy(
        "Stop php-fpm with SIGQUIT, as the official image does, and give its workers time in php-fpm.conf:",
        stop_signal="SIGQUIT",
        lines=f"[global]\nprocess_control_timeout = {USUAL_DRAIN_SECONDS}s",
        language="ini",
    ),
    drilled="8.2",
    programs=r"php-?fpm[\d.]*|php[\d.]+-fpm",
    images=r"php-?fpm:.*|(php|wordpress|drupal|nextcloud):.*fpm.*",
    drains_at=("SIGQUIT",),
    drain_limit=_drain_limit,
    set_drain_limit="`process_control_timeout = {}s` under `[global]` in php-fpm.conf",
)
