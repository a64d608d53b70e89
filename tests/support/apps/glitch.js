// A correct server. If it is the NTH to ask COUNTER for a number, it fails for 250 ms, AT_MS after its start.
// With GLITCH=cut it cuts its replies; otherwise it answers 500. /number makes any such server a counter.
const http = require("node:http");

let stopping = false, failing = false, asked = 0;
const server = http.createServer((request, response) => {
  if (request.url === "/number") return response.end(String(++asked));
  if (request.url === "/readyz") return response.end();
  setTimeout(() => {
    if (stopping) response.setHeader("Connection", "close");
    if (failing && process.env.GLITCH === "cut") return request.socket.destroy();
    response.statusCode = failing ? 500 : 200;
    response.end("ok");
  }, 50);
}).listen(process.env.PORT);

function glitch() {
  failing = true;
  setTimeout(() => (failing = false), 250).unref();
}
if (process.env.COUNTER) {
  http.get(process.env.COUNTER, (reply) => reply.on("data", (number) => {
    if (String(number) === process.env.NTH) setTimeout(glitch, Number(process.env.AT_MS)).unref();
  })).on("error", () => {});
}

process.on("SIGTERM", () => {
  stopping = true;
  server.close();
});
