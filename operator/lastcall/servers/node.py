from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Node",
    "With no handler it ignores SIGTERM as PID 1, and otherwise exits at once. "
    "`server.close()` alone leaves busy kept-alive connections open. "
    "With Express, the server is what `app.listen()` returns.",
    Remedy(
        "Run `node` itself, not `npm start`, and close the server at SIGTERM:",
        lines="""\
process.on("SIGTERM", () => {
  server.prependListener("request", (_, response) => response.setHeader("Connection", "close"));
  server.close(() => process.exit());
});""",
        language="js",
    ),
    drilled="20",
    programs=r"node(js)?|npm|npx|yarn|pnpm|nodemon|ts-node|tsx",
    images=r"node:.*|nodejs\d*(-.*)?:.*",
    variables=r"NODE_(ENV|OPTIONS)",
)
