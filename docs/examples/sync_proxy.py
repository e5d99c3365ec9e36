"""A proxy with a thread per request, on the standard library alone.

It drives a `Relay` by hand. A blocking read leaves no moment for keepalives, so it sends none.

python docs/examples/sync_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import dialects

# These describe one connection, or would bring a compressed body.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-length"}
UNBUFFERED = {"cache-control": "no-cache", "x-accel-buffering": "no"}


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: HTTPMessage, ours: Mapping[str, str] = {}) -> list[tuple[str, str]]:
    """As pairs, since a name such as `set-cookie` may repeat. Ours replace theirs."""
    skipped = DROPPED | ours.keys()
    return [pair for pair in headers.items() if pair[0].lower() not in skipped] + [*ours.items()]


def make_server(
    upstream_url: str,
    record: Callable[[dialects.Result], object] = log,
    *,
    repair: bool = False,
    port: int = 8080,
) -> ThreadingHTTPServer:
    url = urlsplit(upstream_url)
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            with closing(connect(url.netloc, timeout=600)) as connection:
                try:
                    connection.putrequest(self.command, url.path + self.path)
                    for name, value in forwarded(self.headers, {"content-length": str(len(body))}):
                        connection.putheader(name, value)
                    connection.endheaders(body)
                    upstream = connection.getresponse()
                except (OSError, HTTPException) as error:
                    self.log_error("upstream did not answer: %r", error)  # it may quote a secret
                    return self.send_error(502, explain="upstream did not answer")
                dialect = dialects.for_route(self.path)
                with upstream, suppress(ConnectionError):  # the client left
                    if upstream.status == 200 and dialect and dialect.streaming(body, self.path):
                        self.relay(upstream, dialect)
                    else:
                        self.begin(upstream, {})
                        while chunk := upstream.read1():
                            self.wfile.write(chunk)

        do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

        def relay(self, upstream: HTTPResponse, dialect: dialects.Dialect) -> None:
            relay = dialects.Relay(dialect, repair=repair)
            # If a read fails, `release` tells the client. If a write does, we still record.
            with suppress(OSError, HTTPException):
                self.begin(upstream, {"content-type": dialect.content_type} | UNBUFFERED)
                while not relay.ended and (chunk := upstream.read1()):
                    self.wfile.write(relay.feed(chunk))
            try:
                record(relay.close())
            finally:
                self.wfile.write(relay.release())

        def begin(self, upstream: HTTPResponse, ours: dict[str, str]) -> None:
            self.send_response(upstream.status)
            for name, value in forwarded(upstream.headers, ours):
                self.send_header(name, value)
            self.end_headers()

    return ThreadingHTTPServer(("127.0.0.1", port), Proxy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream", default="http://127.0.0.1:8000")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--repair", action="store_true", help="mend streams for strict clients")
    options = parser.parse_args()
    make_server(options.upstream, repair=options.repair, port=options.port).serve_forever()
