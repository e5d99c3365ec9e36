"""A mock upstream: an HTTP server that sends each of a reply's chunks in a write of its own."""

import json
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import dialects
from dialects.testing._editing import ERROR_MESSAGE
from dialects.testing._scenarios import Scenario

_IDLE_TIMEOUT = 60  # seconds that a peer may take to send or to read
_MAX_REQUEST_SIZE = 2**26


class CannotRun(Exception):
    """The probe or the server cannot start. The message says what to set."""


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes

    @property
    def dialect(self) -> dialects.Dialect | None:
        return dialects.for_route(self.path) if self.method == "POST" else None

    @property
    def wants_a_stream(self) -> bool:
        """True on an unknown route too, where we cannot tell and a stream is likelier."""
        return self.dialect is None or self.dialect.streaming(self.body, self.path)


@dataclass(frozen=True)
class Reply:
    chunks: Iterable[bytes]
    status: int = 200
    content_type: str = "application/json"
    is_dropped: bool = False
    """The connection closes after the chunks, without the body's end."""


def refusal(failure: dialects.Failure, dialect: dialects.Dialect | None) -> Reply:
    dialect = dialect or dialects.get("chat")
    return Reply([json.dumps(dialect.error_body(failure)).encode()], dialect.error_status(failure))


def not_found(request: Request) -> Reply:
    message = f"{request.method} {request.path} is no dialect's route, such as POST /v1/messages"
    return refusal(dialects.Failure(message, "invalid_request", http_status=404), None)


def reply(
    request: Request,
    dialect: dialects.Dialect,
    scenario: Scenario,
    chunks: list[bytes],
    pace: Callable[[list[bytes]], Iterable[bytes]],
) -> Reply:
    """The scenario's stream, or the response that it stands for if no stream was asked for."""
    if scenario.http == "refuse":
        return refusal(dialects.Failure(ERROR_MESSAGE, "invalid_request"), dialect)
    if request.wants_a_stream:
        return Reply(pace(chunks), 200, dialect.content_type, scenario.http == "drop")
    result = dialects.assemble(chunks, dialect, check=False)
    if result.error:
        return refusal(result.error, dialect)
    is_array = ":streamGenerateContent" in request.path  # Gemini's stream without `alt=sse`
    return Reply([json.dumps([result.response] if is_array else result.response).encode()])


@contextmanager
def serving(host: str, port: int, answer: Callable[[Request], Reply]) -> Iterator[str]:
    """Answer requests on other threads. Gives the server's URL."""
    try:
        server = _Server(host, port, answer)
    except (OSError, TypeError) as error:  # TypeError: an invalid host name
        raise CannotRun(
            f"cannot listen on {host}, port {port} ({error}): set another --port or --host"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_address[1]}"
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, which looks its own name up in the DNS before it starts."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, answer: Callable[[Request], Reply]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.answer = answer
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_TIMEOUT
    disable_nagle_algorithm = True  # or the kernel would join small chunks
    server: _Server

    def handle(self) -> None:
        with suppress(OSError):  # the peer left, as it may at any time
            super().handle()

    def do_POST(self) -> None:
        try:
            request = Request(self.command, self.path, self._body())
        except ValueError:
            message = "the request's length is unreadable, or over 64 MiB"
            self._send(refusal(dialects.Failure(message, "invalid_request"), None))
        else:
            self._send(self.server.answer(request))

    do_GET = do_POST

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self._read(int(self.headers.get("content-length", 0)), _MAX_REQUEST_SIZE)
        body = bytearray()
        while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
            body += self._read(size, _MAX_REQUEST_SIZE - len(body))
            self.rfile.readline(2)
        while self.rfile.readline(1024).strip():  # trailers
            pass
        return bytes(body)

    def _read(self, size: int, limit: int) -> bytes:
        if not 0 <= size <= limit:
            raise ValueError(size)
        return self.rfile.read(size)

    def _send(self, reply: Reply) -> None:
        is_chunked = self.request_version != "HTTP/1.0"  # which nginx speaks to its upstreams
        self.send_response(reply.status)
        self.send_header("content-type", reply.content_type)
        self.send_header("cache-control", "no-cache")
        self.send_header("connection", "close")
        if is_chunked:
            self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, reply.chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk)
        if is_chunked and not reply.is_dropped:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *arguments: Any) -> None:
        """Turn off the server's own log of requests."""
