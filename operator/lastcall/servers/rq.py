from lastcall.servers.server import Remedy, Server

# A job's process leaves the worker's process group, so an init that signals the group does no harm.
SERVER = Server(
    "RQ",
    "Finishes the running job. A second signal cuts it.",
    Remedy("Make the grace period outlast RQ's longest job, whose timeout is 180 s by default."),
    drilled="3.1",
    runs_jobs=True,
    commands=r"(flask )?rq worker(-pool)?|((manage\.py|django-admin) )?rqworker(-pool)?",
    drains_at=("SIGTERM", "SIGINT"),
)
