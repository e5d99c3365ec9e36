"""A model server on loopback that follows a script."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 60  # seconds; only a failing test waits this long

RESET = object()
"""A step: drop the connection without finishing the body."""
HANG = object()
"""A step: stay silent until the proxy hangs up."""


@dataclass
class Request:
    path: str
    headers: object
    body: dict


@dataclass
class Reply:
    """Each step is bytes to send, a function to call, `RESET` or `HANG`.

    A header whose value is a list is repeated.
    """

    steps: object
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


def json_reply(body, status=200, before=(), **headers):
    steps = [*before, json.dumps(body).encode()]
    return Reply(steps, status, {"content-type": "application/json"} | headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = PATIENCE
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.path, self.headers, json.loads(body or b"{}"))
        self.server.requests.append(request)
        self.server.asked.set()
        try:
            self.follow(self.server.answer(request))
        except ConnectionError:
            self.server.hung_up.set()

    do_GET = do_POST

    def follow(self, reply):
        self.send_response(reply.status)
        framing = {"transfer-encoding": "chunked", "connection": "close"}
        for name, values in (reply.headers | framing).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()
        for step in reply.steps:
            if step is RESET:
                return
            if step is HANG:
                self.rfile.read(1)
                raise ConnectionError
            if callable(step):
                step()
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step))
                self.server.sent += len(step)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


@contextmanager
def in_thread(server):
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


@contextmanager
def scripted(answer):
    """`answer` is a `Reply`, or a function from a `Request` to one."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.answer = answer if callable(answer) else lambda _: answer
    server.requests, server.sent = [], 0
    server.asked, server.hung_up = threading.Event(), threading.Event()
    with in_thread(server) as server.url:
        yield server
