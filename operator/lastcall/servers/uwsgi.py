from dataclasses import replace

from lastcall.objects.containers.container import Container
from lastcall.servers.server import Remedy, Server

_VARIABLE, _HOOK = "UWSGI_HOOK_MASTER_START", "unix_signal:15 gracefully_kill_them_all"


def _adapt(remedy: Remedy, container: Container) -> Remedy:
    """Another hook in that variable must not be replaced."""
    taken = container.environment.hides(_VARIABLE) or container.environment.value(_VARIABLE)
    return replace(remedy, variables={}) if taken not in (None, False, _HOOK) else remedy


SERVER = Server(
    "uWSGI",
    "In 2.0, SIGTERM cuts open requests and reloads, so it never exits. `die-on-term` cuts them and exits.",
    Remedy(f'Run uWSGI with `--master`, and set `{_VARIABLE}="{_HOOK}"`.', variables={_VARIABLE: _HOOK}),
    drilled="2.0",
    programs=r"uwsgi(_python[\d.]*|-core)?",
    variables=r"UWSGI_(?!PORT|SERVICE_).*",
    adapt=_adapt,
)
