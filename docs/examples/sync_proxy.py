"""A proxy with a thread per request, on the standard library alone.

It drives a `Relay` by hand. A blocking read leaves no moment for keepalives, so it sends none.

python docs/examples/sync_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import dialects

# These describe one connection, or would bring a compressed body.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-length"}
STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if name.lower() not in DROPPED}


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
                    headers = forwarded(self.headers.items())
                    connection.request(self.command, url.path + self.path, body or None, headers)
                    upstream = connection.getresponse()
                except (OSError, HTTPException) as error:
                    return self.send_error(502, explain=f"upstream did not answer: {error}")
                dialect = dialects.for_route(self.path)
                with upstream, suppress(ConnectionError):  # the client left
                    if upstream.status == 200 and dialect and dialect.streaming(body, self.path):
                        self.relay(upstream, dialects.Relay(dialect, repair=repair))
                    else:
                        self.begin(upstream, {})
                        while chunk := upstream.read1():
                            self.wfile.write(chunk)

        do_GET = do_POST

        def relay(self, upstream: HTTPResponse, relay: dialects.Relay) -> None:
            # If a read fails, `release` tells the client. If a write does, we still record.
            with suppress(OSError, HTTPException):
                self.begin(upstream, STREAM_HEADERS)
                while not relay.ended and (chunk := upstream.read1()):
                    self.wfile.write(relay.feed(chunk))
            try:
                record(relay.close())
            finally:
                self.wfile.write(relay.release())

        def begin(self, upstream: HTTPResponse, headers: dict[str, str]) -> None:
            self.send_response(upstream.status)
            for name, value in (forwarded(upstream.getheaders()) | headers).items():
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
