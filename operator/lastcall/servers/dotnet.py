import re

from lastcall.servers.server import Remedy, Server

_DRAIN = (
    re.compile("--shutdownTimeoutSeconds", re.I),
    re.compile("(DOTNET|ASPNETCORE)_SHUTDOWNTIMEOUTSECONDS", re.I),
)

SERVER = Server(
    ".NET",
    "Finishes open requests, within `HostOptions.ShutdownTimeout` (30 s; 5 s in older versions).",
    Remedy(
        "If requests take longer than the host's shutdown timeout, raise `DOTNET_SHUTDOWNTIMEOUTSECONDS`."
    ),
    drilled="8.0",
    programs=r"dotnet",
    images=r"aspnet:.*",
    variables=r"(?i:(DOTNET|ASPNETCORE)_.*)",
    flags=f"(?i:{_DRAIN[0].pattern})",
    header=r"Kestrel",
    drains_at=("SIGTERM", "SIGINT", "SIGQUIT"),
    drain_limit=lambda container: container.seconds(*_DRAIN),
    set_drain_limit="`DOTNET_SHUTDOWNTIMEOUTSECONDS={}`",
)
