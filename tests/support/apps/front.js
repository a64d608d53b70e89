// A proxy to a backend in the same pod. It stops well, and answers 502 when the backend does not answer.
const http = require("node:http");

let stopping = false;
const server = http.createServer((request, response) => {
  const finish = (status) => {
    if (!response.headersSent) response.writeHead(status, stopping ? { Connection: "close" } : {}).end();
  };
  const backend = { host: "127.0.0.1", port: process.env.BACKEND_PORT, path: request.url, agent: false };
  http.get(backend, (reply) => finish(reply.resume().statusCode)).on("error", () => finish(502));
});
server.listen(process.env.PORT, process.env.HOST);

process.on("SIGTERM", () => {
  stopping = true;
  server.close();
});
