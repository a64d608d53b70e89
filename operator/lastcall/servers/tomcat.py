from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Tomcat",
    "Waits for open requests for `unloadDelay` (2 s), and leaves idle connections open and unread. "
    "A longer `unloadDelay` is no remedy: the replies that end during that wait can be lost.",
    Remedy(
        "In conf/server.xml, let Tomcat stop listening and wait for its connections to close:",
        lines="""\
<Service gracefulStopAwaitMillis="20000" ...>
  <Connector bindOnInit="false" ... />""",
        language="xml",
    ),
    drilled="10.1",
    programs=r"catalina\.sh|org\.apache\.catalina\.startup\.Bootstrap",
    images=r"tomcat:.*",
    variables=r"CATALINA_(OPTS|HOME|BASE)",
    header=r"Apache-Coyote",
    drains_at=("SIGTERM", "SIGINT", "SIGHUP"),
)
