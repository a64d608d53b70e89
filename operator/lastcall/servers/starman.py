from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Starman",
    "SIGTERM cuts open requests. SIGQUIT finishes them, but serves a busy kept-alive connection for ever.",
    Remedy(
        "Stop Starman with SIGQUIT (`STOPSIGNAL SIGQUIT`), and start it with `--disable-keepalive`.",
        stop_signal="SIGQUIT",
        flags=("--disable-keepalive",),
    ),
    drilled="0.4",
    programs=r"starman",
    drains_at=("SIGQUIT",),
)
