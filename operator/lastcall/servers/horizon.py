from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Laravel Horizon",
    "Finishes running jobs, within its supervisors' `timeout`. It does not handle php-fpm's SIGQUIT.",
    Remedy("Stop Horizon with SIGTERM, and make the grace period outlast the `timeout` in horizon.php."),
    drilled=None,
    runs_jobs=True,
    commands=r"artisan horizon",
    drains_at=("SIGTERM", "SIGINT"),
)
