"""Finding a dialect, and what it can say of a request or of one frame."""

import pytest

import dialects
from dialects.testing.turns import DIALECTS, Turn, write
from fuzz import events as e

VERTEX = "/v1/projects/p/locations/l/publishers"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/v1/chat/completions", "chat"),
        ("chat/completions/", "chat"),
        ("https://x.example/openai/deployments/d/chat/completions?api-version=1#f", "chat"),
        (f"{VERTEX}/mistralai/models/m:streamRawPredict", "chat"),
        ("/openai/v1/responses?x=/messages", "responses"),
        ("/anthropic/v1/messages?beta=true", "anthropic"),
        (f"{VERTEX}/anthropic/models/m@1:streamRawPredict", "anthropic"),
        ("/v1beta/models/m:streamGenerateContent?alt=sse", "gemini"),
        (f"{VERTEX}/google/models/m%3AgenerateContent", "gemini"),
        ("/v1/messages/count_tokens", None),
        ("/v1/threads/t/messages", None),
        (f"{VERTEX}/anthropic/models/count-tokens:rawPredict", None),
        ("/v1/responses/r/cancel", None),
        ("/v1/completions", "completions"),
        ("/openai/deployments/d/completions?api-version=1", "completions"),
        ("/v1/fim/completions", None),
        ("/v1/autocompletions", None),
        ("/v1beta/models/m:countTokens", None),
        ("", None),
    ],
)
def test_for_route(path, name):
    assert dialects.for_route(path) is (name and dialects.get(name))


@pytest.mark.parametrize(
    ("name", "body", "path", "expected"),
    [
        ("chat", {"stream": True}, "", True),
        ("chat", {"stream": "false"}, "", False),
        ("responses", b'{"stream": true}', "", True),
        ("responses", '{"stream": true}', "", True),
        ("responses", b"[not JSON", "", False),
        ("anthropic", None, "/v1/messages", False),
        ("anthropic", {}, "/models/m:streamRawPredict", True),
        ("gemini", {}, "/models/m:streamGenerateContent?key=k&alt=sse", True),
        ("gemini", {}, "/models/m:streamGenerateContent?key=k", False),
        ("gemini", {"stream": True}, "/models/m:generateContent", False),
    ],
)
def test_streaming(name, body, path, expected):
    assert dialects.get(name).streaming(body, path) is expected


@pytest.mark.parametrize("name", DIALECTS)
def test_only_the_terminal_event_is_terminal_whatever_the_text_quotes(name):
    quotes = ["[DONE]", '"type":"message_stop"', "response.completed", '{"error":{"a":1}}']
    turn = Turn(text=quotes, calls=[("f", ['{"error":{"type":"response.failed"}}'])])
    verdicts = [dialects.get(name).is_terminal(memoryview(f)) for f in write(name, turn).frames]
    assert verdicts == [False] * (len(verdicts) - 1) + [name != "gemini"]


@pytest.mark.parametrize("name", DIALECTS)
@pytest.mark.parametrize(
    "frame",
    [
        e.frame({"error": {"message": "no"}}),
        e.frame(e.lifecycle("failed")),
        b'data: {"\\u0065rror":"no"}\n\n',
        b"event: error\ndata: no\n\n",
    ],
)
def test_a_reported_failure_is_terminal(name, frame):
    assert dialects.get(name).is_terminal(frame)


@pytest.mark.parametrize("name", DIALECTS)
@pytest.mark.parametrize(
    "kind", ["rate_limit", "overloaded", "invalid_request", "auth", "server", "timeout"]
)
def test_an_error_body_keeps_its_class(name, kind):
    body = dialects.get(name).error_body(dialects.Failure("why", kind))
    failure = dialects.assemble(e.frame(body), name, check=False).error
    assert (failure.message, failure.kind) == ("why", kind)


def test_an_error_body_from_words():
    body = dialects.get("anthropic").error_body("why")
    assert body == {"type": "error", "error": {"type": "api_error", "message": "why"}}
    with pytest.raises(TypeError, match=r"str\(error\)"):
        dialects.get("chat").error_body(ValueError("why"))


def test_a_dialect_is_not_for_subclassing():
    assert repr(dialects.get("chat")) == "<Dialect chat>"
    with pytest.raises(TypeError):
        type("Mine", (dialects.Dialect,), {})


@pytest.mark.parametrize("name", DIALECTS)
def test_content_type(name):
    assert dialects.get(name).content_type == "text/event-stream"
