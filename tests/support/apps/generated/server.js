// A server whose ways are set by the variables of tests/support/generated_servers.py.
const { ENDING, FRAMING, KEEP_ALIVE, HANDLER, LISTEN_AFTER, FAIL_FOR, HOST, PORT } = process.env;
let stopping = false;
let listening;

const server = require("node:http").createServer((request, response) => {
  const probe = request.url === "/readyz";
  if (!probe && performance.now() < listening + FAIL_FOR * 1000) response.statusCode = 503;
  if (FRAMING === "length") response.setHeader("Content-Length", 9);
  if (FRAMING === "none") response.removeHeader("Transfer-Encoding");
  if (stopping || KEEP_ALIVE !== "1") response.setHeader("Connection", "close");
  response.write("half");
  const end = () => response.end("whole", () => stopping && request.socket.end());
  if (probe || HANDLER === "0") end();
  else setTimeout(end, HANDLER * 1000);
});
setTimeout(() => server.listen(PORT, HOST, () => (listening = performance.now())), LISTEN_AFTER * 1000);

process.on("SIGTERM", () => {
  if (ENDING === "ignore") return;
  if (ENDING === "exit") process.exit(0);
  stopping = true;
  server.close(() => process.exit(0));
  if (ENDING === "close") server.closeAllConnections();
  if (ENDING === "no-wait") setImmediate(() => process.exit(0));
});
