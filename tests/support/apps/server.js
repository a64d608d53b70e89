// A handler of 50 ms, or HANDLER_MS. ON_SIGTERM=exit ends at once; otherwise it closes and lets its clients go.
// For its first WARM_MS, it fails every route but the readiness route.
const http = require("node:http");

let stopping = false;
const server = http.createServer((request, response) => {
  setTimeout(() => {
    if (stopping) response.setHeader("Connection", "close");
    if (request.url !== "/readyz" && process.uptime() * 1000 < process.env.WARM_MS) response.statusCode = 503;
    response.end("ok");
  }, request.url === "/slow" ? 2000 : Number(process.env.HANDLER_MS ?? 50));
});
setTimeout(() => server.listen(process.env.PORT, process.env.HOST), process.env.START_MS ?? 0);

process.on("SIGTERM", () => {
  if (process.env.ON_SIGTERM === "exit") process.exit(0);
  stopping = true;
  server.close();
});
