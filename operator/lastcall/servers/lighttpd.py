from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "lighttpd",
    "SIGTERM cuts open requests. SIGINT finishes them.",
    Remedy("Stop lighttpd with SIGINT: `STOPSIGNAL SIGINT` in its image.", stop_signal="SIGINT"),
    drilled="1.4",
    programs=r"lighttpd",
    images=r"lighttpd:.*",
    header=r"lighttpd",
    drains_at=("SIGINT",),
)
