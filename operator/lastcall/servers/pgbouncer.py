from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "PgBouncer",
    "From 1.23, SIGTERM waits for clients; before, it cuts them. SIGINT waits for open transactions.",
    Remedy("Before PgBouncer 1.23, stop it with SIGINT. In a hook, sleep first and signal last."),
    drilled=None,
    programs=r"pgbouncer",
    images=r"(.*-)?pgbouncer:.*",
    drains_at=("SIGTERM", "SIGINT"),
)
