"""Unary gRPC calls. They are made on our own HTTP/2 connections, so nothing retries or reconnects unseen."""

import struct

from lastcall.load.connections.failures import Failure, status_failure
from lastcall.load.protocols.http2 import Http2Connection

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_CODES = (
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED "
    "RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE "
    "DATA_LOSS UNAUTHENTICATED"
)
_CODE_NAMES = {b"%d" % number: name for number, name in enumerate(_CODES.split())}


class GrpcConnection(Http2Connection):
    def request_line(self) -> dict[str, str]:
        return {":method": "POST", ":path": HEALTH_CHECK if self.request.path == "/" else self.request.path}

    def request_headers(self) -> dict[str, str]:
        return {"content-type": "application/grpc", "te": "trailers"} | self.request.headers

    def request_body(self) -> bytes:
        return struct.pack(">?I", False, len(self.request.body)) + self.request.body

    def judge(self, status: int, headers: dict[bytes, bytes]) -> Failure | None:
        """Only the call's status counts: a good server answers NOT_SERVING on purpose while it drains."""
        if status != 200:
            return status_failure(status, headers)
        if b"grpc-status" not in headers:
            return Failure("garbled", "the reply has no gRPC status")
        name = _CODE_NAMES.get(headers[b"grpc-status"], "UNKNOWN")
        if name == "OK":
            return None
        return Failure("reset" if name == "CANCELLED" else "status", f"gRPC status {name}")


CONNECTION = GrpcConnection
