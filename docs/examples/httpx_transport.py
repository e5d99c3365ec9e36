"""An httpx transport that repairs an SDK's streams and records every turn, with no proxy.

client = openai.OpenAI(http_client=httpx.Client(transport=Repairing(record=print)))
"""

import httpx2 as httpx  # the OpenAI and Anthropic SDKs'; for google-genai, `import httpx`

import dialects


class Repairing(httpx.BaseTransport):
    def __init__(self, record, inner=None):
        self.record, self.inner = record, inner or httpx.HTTPTransport()

    def handle_request(self, request):
        response, path = self.inner.handle_request(request), request.url.raw_path.decode()
        dialect = dialects.for_route(path)
        if not (dialect and request.method == "POST" and response.status_code == 200):
            return response
        if not dialect.streaming(request.read(), path):
            self.record(dialects.assemble(response.read(), dialect, check=False))
            return response
        headers = response.headers.copy()
        for name in ("content-length", "content-encoding"):  # they describe the old body
            headers.pop(name, None)
        headers["content-type"] = dialect.content_type
        stream = Repaired(response, dialects.Relay(dialect, repair=True), self.record)
        return httpx.Response(200, headers=headers, stream=stream, extensions=response.extensions)

    def close(self):
        self.inner.close()


class Repaired(httpx.SyncByteStream):
    def __init__(self, response, relay, record):
        self.response, self.relay, self.record = response, relay, record

    def __iter__(self):
        try:
            for chunk in self.response.iter_bytes():
                yield self.relay.feed(chunk)
                if self.relay.ended:
                    break
        finally:  # if the connection breaks, the SDK gets httpx's exception, as it would have
            self.close()
        yield self.relay.release()

    def close(self):
        """httpx calls it too, as when the caller stops reading."""
        record, self.record = self.record, None
        if record:
            self.response.close()
            record(self.relay.close())
