from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Tomcat",
    "Waits for open requests for `unloadDelay` (2 s), and leaves idle connections open and unread. "
    "The remedy turns keep-alive off, which costs a new connection for each request.",
    Remedy(
        "Let Tomcat wait for open requests, and close each connection after its reply:",
        lines="""\
<Context unloadDelay="20000">                <!-- conf/context.xml -->
<Connector maxKeepAliveRequests="1" ... />   <!-- conf/server.xml -->""",
        language="xml",
    ),
    drilled="10.1",
    programs=r"catalina\.sh|org\.apache\.catalina\.startup\.Bootstrap",
    images=r"tomcat:.*",
    variables=r"CATALINA_(OPTS|HOME|BASE)",
    header=r"Apache-Coyote",
    drains_at=("SIGTERM", "SIGINT", "SIGHUP"),
)
