"""Call a proxy over HTTP as its dialect's SDK would, and hand what comes to a `Client`."""

import json
import time
import zlib
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from socket import socket
from urllib.parse import SplitResult, quote, urlsplit

import dialects
from dialects._json.values import Json
from dialects.cli._upstream import CannotRun
from dialects.testing._client import MOST_BYTES, Client, Delivery

_KEY = "sse-probe"
_MAX_TOKENS = 4096
_READ_SIZE = 2**16
_LINGER = 0.2  # seconds for the body to end after its terminal event, at which SDKs stop reading


@dataclass(frozen=True)
class Caller:
    url: SplitResult
    dialect: str
    model: str
    headers: dict[str, str]

    @property
    def address(self) -> str:
        """The part of the URL that is safe to print. The rest may hold a key."""
        return self.url.netloc.rpartition("@")[2]

    def call(self, prompt: str, client: Client, *, choices: int, timeout: float) -> Delivery:
        """`timeout` is the longest wait for a token or for the end, whatever keepalives come."""
        kind = HTTPSConnection if self.url.scheme == "https" else HTTPConnection
        path = quote(f"{self.url.path}?{self.url.query}".rstrip("?"), safe="%/:?=&+,;@")
        body = json.dumps(_request(self.dialect, self.model, prompt, choices)).encode()
        delivery = Delivery()
        with closing(kind(self.address, timeout=timeout)) as connection:
            try:
                connection.connect()
            except OSError as error:
                raise CannotRun(
                    f"cannot reach a proxy at {self.address} ({error}): "
                    "start it, or give the URL on which it listens"
                ) from None
            line = connection.sock  # kept, as `Connection: close` sets `sock` to None
            try:
                connection.request("POST", path, body, _headers(self.dialect) | self.headers)
                with connection.getresponse() as response:
                    delivery.status = response.status
                    _read(response, line, client, timeout)
            except TimeoutError:
                delivery.is_endless = not client.ended
            except (OSError, HTTPException, zlib.error):
                delivery.is_broken_off = not client.ended
        client.leave()
        delivery.body = bytes(client.body)
        return delivery


def caller_for(url: str, model: str, headers: dict[str, str]) -> Caller:
    example = "as in http://127.0.0.1:8080/v1/chat/completions"
    try:
        parts = urlsplit(url)
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        HTTPConnection(parts.netloc.rpartition("@")[2].encode("idna").decode())  # only to check it
    except (ValueError, HTTPException):
        is_http = False
    if not is_http:
        raise CannotRun(f"give the proxy's URL with its scheme, host and route, {example}")
    dialect = dialects.for_route(parts.path)
    if dialect is None:
        raise CannotRun(f"the URL must end in the route that the proxy's clients call, {example}")
    if dialect.name == "gemini" and "alt=" not in parts.query:
        parts = parts._replace(query=f"alt=sse&{parts.query}".rstrip("&"))
    if not dialect.streaming({"stream": True}, f"{parts.path}?{parts.query}"):
        raise CannotRun(f"{parts.path} is not streamed: give the URL of the route that is")
    return Caller(parts, dialect.name, model, headers)


def _read(response: HTTPResponse, line: socket, client: Client, timeout: float) -> None:
    """Raises `TimeoutError` for a body that does not end."""
    is_gzip = response.getheader("content-encoding", "").lower() == "gzip"
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    deadline = time.monotonic() + timeout
    while not response.isclosed():
        left = deadline - time.monotonic()
        if left <= 0 or len(client.body) > MOST_BYTES:
            raise TimeoutError
        line.settimeout(min(left, _LINGER) if client.ended else left)
        data, seen = response.read1(_READ_SIZE), client.seen
        if not data:
            break
        client.receive(inflater.decompress(data, MOST_BYTES + 1) if is_gzip else data)
        if seen < client.seen <= client.expected:
            deadline = time.monotonic() + timeout
    if response.length:
        raise HTTPException("the body is shorter than its content-length")


def _headers(dialect: str) -> dict[str, str]:
    # SDKs accept gzip, and a middleware that compresses is a common cause of buffering.
    headers = {"content-type": "application/json", "accept-encoding": "gzip"}
    if dialect == "anthropic":
        return headers | {"x-api-key": _KEY, "anthropic-version": "2023-06-01"}
    if dialect == "gemini":
        return headers | {"x-goog-api-key": _KEY}
    return headers | {"authorization": f"Bearer {_KEY}"}


def _request(dialect: str, model: str, prompt: str, choices: int) -> Json:
    messages = {"messages": [{"role": "user", "content": prompt}]}
    streamed = {"model": model, "stream": True}
    openai: Json = {"stream_options": {"include_usage": True}}
    if choices > 1:
        openai["n"] = choices
    requests: dict[str, Json] = {
        "chat": {**streamed, **messages, **openai},
        "completions": {**streamed, "prompt": prompt, **openai},
        "responses": {**streamed, "input": prompt},
        "anthropic": {**streamed, **messages, "max_tokens": _MAX_TOKENS},
        "gemini": {"contents": [{"role": "user", "parts": [{"text": prompt}]}]},
        "bedrock": {"messages": [{"role": "user", "content": [{"text": prompt}]}]},
        "bedrock-invoke": {
            "anthropic_version": "bedrock-2023-05-31",
            **messages,
            "max_tokens": _MAX_TOKENS,
        },
    }
    return requests[dialect]
