// A handler of 50 ms, or HANDLER_MS. ON_SIGTERM=exit ends at once; otherwise it closes and lets its clients go.
// DRAIN_MS limits that, and DELAY_MS puts it off.
// With CRASH_MS it exits by itself. Requests through a proxy take PROXIED_MS, if set.
// For its first WARM_MS, it fails every route but the readiness route.
const http = require("node:http");

let stopping = false;
const server = http.createServer((request, response) => {
  const proxied = request.headers["x-forwarded-for"] && process.env.PROXIED_MS;
  setTimeout(() => {
    if (stopping) response.setHeader("Connection", "close");
    if (request.url !== "/readyz" && process.uptime() * 1000 < process.env.WARM_MS) response.statusCode = 503;
    response.end("ok");
  }, request.url === "/slow" ? 2000 : Number(proxied ?? process.env.HANDLER_MS ?? 50));
});
setTimeout(() => server.listen(process.env.PORT, process.env.HOST), process.env.START_MS ?? 0);
if (process.env.CRASH_MS) setTimeout(() => process.exit(1), process.env.CRASH_MS);

function stop() {
  if (process.env.ON_SIGTERM === "exit") process.exit(0);
  stopping = true;
  server.close();
  if (process.env.DRAIN_MS) setTimeout(() => process.exit(0), process.env.DRAIN_MS).unref();
}

process.on("SIGTERM", process.env.DELAY_MS ? () => setTimeout(stop, process.env.DELAY_MS) : stop);
