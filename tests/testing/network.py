"""Put a small proxy behind HTTP on loopback, and run the commands against it."""

import signal
import socket
import sys
import zlib
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.cli.running import run, started
from tests.proxies.upstream import PATIENCE, in_thread

ROUTES = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/toy-model:streamGenerateContent?alt=sse",
    "bedrock": "/model/toy-model/converse-stream",
    "bedrock-invoke": "/model/anthropic.claude-toy/invoke-with-response-stream",
    "completions": "/v1/completions",
}


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def probed(url, port, *options):
    return run("probe", url, "--port", port, *options)


@contextmanager
def served(port=0):
    """`sse serve` as a program of its own. Gives its port."""
    with started("serve", "--port", str(port)) as server:
        yield int(server.stdout.readline().rpartition(b":")[2])
        if sys.platform != "win32":
            server.send_signal(signal.SIGINT)
            assert server.wait(PATIENCE) == 130 and b"Traceback" not in server.stderr.read()


@contextmanager
def behind_http(proxy, upstream_port, *, route=None, flush=None):
    """`route` is the one to call upstream. With `flush`, the body is gzip, flushed in that mode."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.close_connection = True
            body = self.rfile.read(int(self.headers["content-length"]))
            with closing(HTTPConnection("127.0.0.1", upstream_port, timeout=PATIENCE)) as upstream:
                upstream.request("POST", route or self.path, iter([body]))  # chunked, as from Node
                with (
                    upstream.getresponse() as response,
                    suppress(OSError, HTTPException, ValueError),
                ):
                    self.relay(response)

        def relay(self, response):
            chunks = iter(response.read1, b"")
            output = proxy(chunks) if response.status == 200 else chunks
            self.send_response(response.status)
            self.send_header("transfer-encoding", "chunked")
            if flush is not None:
                self.send_header("content-encoding", "gzip")
                output = _gzipped(output, flush)
            self.end_headers()
            for data in filter(None, output):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")

        def log_message(self, *arguments):
            pass

    with in_thread(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as url:
        yield url


def _gzipped(chunks, flush):
    deflater = zlib.compressobj(wbits=31)
    for chunk in chunks:
        yield deflater.compress(chunk) + deflater.flush(flush)
    yield deflater.flush()
