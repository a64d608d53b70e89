"""A real server for each protocol, and what a drill of it must find.

Each is the text of a program, so that it runs the same here and in a pod. It serves on $PORT. On SIGTERM it
stops as its library does, or with STOP=cut exits at once.
"""

import sys

from tests.support.programs import need

GRPC = """
import os, signal, time
from concurrent.futures import ThreadPoolExecutor
import grpc

def check(request, context):
    time.sleep(0.05)
    return b"\\x08\\x01"

def echo(request, context):
    if request != b"x" * 200_000:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, "secret")
    return request

def service(name, method, function):
    return grpc.method_handlers_generic_handler(name, {method: grpc.unary_unary_rpc_method_handler(function)})

services = [service("grpc.health.v1.Health", "Check", check), service("test.Echo", "Say", echo)]
server = grpc.server(ThreadPoolExecutor(32), services)
server.add_insecure_port("{}:{}".format(os.environ.get("HOST", "127.0.0.1"), os.environ["PORT"]))
signal.signal(signal.SIGTERM, lambda *_: os._exit(0) if os.environ["STOP"] == "cut" else server.stop(10))
server.start()
server.wait_for_termination()
"""

WEBSOCKET = """
import asyncio, logging, os, signal
from websockets.asyncio.server import serve

async def echo(socket):
    async for message in socket:
        if message == "crash":
            raise ValueError
        await socket.send(message)

async def main():
    logging.disable()
    async with serve(echo, os.environ.get("HOST", "127.0.0.1"), int(os.environ["PORT"])) as server:
        stop = (lambda: os._exit(0)) if os.environ["STOP"] == "cut" else server.close
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop)
        await server.wait_closed()

asyncio.run(main())
"""

SSE = """
import asyncio, os
import uvicorn

async def app(scope, receive, send):
    headers = [(b"content-type", b"text/event-stream")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await receive()
    gone = asyncio.create_task(receive())
    while not (server.should_exit or gone.done()):
        await send({"type": "http.response.body", "body": b"data: tick\\n\\n", "more_body": True})
        await asyncio.sleep(0.05)
    await send({"type": "http.response.body"})

host, port = os.environ.get("HOST", "127.0.0.1"), int(os.environ["PORT"])
server = uvicorn.Server(uvicorn.Config(app, host, port, lifespan="off", log_level="error"))
if os.environ["STOP"] == "cut":
    server.handle_exit = lambda *_: os._exit(0)
server.run()
"""

HTTP2 = """
const sessions = new Set();
const server = require("http2").createServer((request, response) => {
  if (request.headers["content-type"] === "application/grpc") response.addTrailers({"grpc-status": "0"});
  request.resume().on("end", () => setTimeout(() => response.end("ok"), 50));
});
server.on("session", (session) => sessions.add(session.on("close", () => sessions.delete(session))));
server.listen(process.env.PORT, process.env.HOST || "127.0.0.1");
process.on("SIGTERM", () => {
  if (process.env.STOP === "cut") process.exit(0);
  server.close();
  // In Node 18, session.close() cuts the last reply short.
  sessions.forEach((session) => session.destroyed || session.closed || session.goaway());
});
"""

SERVERS = {
    "grpc": ["python3", "-c", GRPC],
    "websocket": ["python3", "-c", WEBSOCKET],
    "sse": ["python3", "-c", SSE],
    "http2": ["node", "-e", HTTP2],
}

CAUSES = {"orderly": None, "cut": "cut-in-flight"}
"""By STOP, for a server with a preStop sleep."""


def server_for(protocol, stop):
    """grpcio now and then cancels a call that arrives just as it stops, so Node plays the orderly server."""
    return "http2" if (protocol, stop) == ("grpc", "orderly") else protocol


def local_command(protocol):
    interpreter, *arguments = SERVERS[protocol]
    return [sys.executable if interpreter == "python3" else need(interpreter), *arguments]
