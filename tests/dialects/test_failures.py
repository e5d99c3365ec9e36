"""A failure's class survives reading and writing, in every dialect."""

import json
import pickle
from http import HTTPStatus

import pytest

import dialects
from dialects import Failure
from dialects.testing.turns import ALL_DIALECTS
from fuzz import events as e
from tests.support.relaying import relayed

each_dialect = pytest.mark.parametrize("dialect", ALL_DIALECTS)


def read(error):
    return dialects.assemble(e.frame({"error": {"message": "why"} | error}), check=False).error


def written(failure, dialect):
    return dialects.get(dialect).error_body(failure)["error"]


def names(failure):
    openai, anthropic, gemini = (written(failure, name) for name in ("chat", "anthropic", "gemini"))
    assert written(failure, "responses") == written(failure, "completions") == openai
    return openai["code"], anthropic["type"], gemini["status"], gemini["code"]


BY_STATUS = {
    429: ("rate_limit", "rate_limit_exceeded", "rate_limit_error", "RESOURCE_EXHAUSTED", 429),
    503: ("overloaded", "server_is_overloaded", "overloaded_error", "UNAVAILABLE", 503),
    529: ("overloaded", "server_is_overloaded", "overloaded_error", "UNAVAILABLE", 503),
    500: ("server", "server_error", "api_error", "INTERNAL", 500),
    502: ("server", "server_error", "api_error", "INTERNAL", 502),
    409: ("server", "server_error", "api_error", "INTERNAL", 500),
    408: ("timeout", "timeout", "timeout_error", "DEADLINE_EXCEEDED", 408),
    504: ("timeout", "timeout", "timeout_error", "DEADLINE_EXCEEDED", 504),
    402: ("auth", "insufficient_quota", "billing_error", "FAILED_PRECONDITION", 402),
    401: ("auth", "invalid_api_key", "authentication_error", "UNAUTHENTICATED", 401),
    403: ("auth", "invalid_api_key", "permission_error", "PERMISSION_DENIED", 403),
    400: ("invalid_request", "invalid_prompt", "invalid_request_error", "INVALID_ARGUMENT", 400),
    404: ("invalid_request", "invalid_prompt", "not_found_error", "NOT_FOUND", 404),
    413: ("invalid_request", "invalid_prompt", "request_too_large", "INVALID_ARGUMENT", 413),
}


@pytest.mark.parametrize("status", BY_STATUS)
def test_a_status_alone_gives_the_class(status):
    made = Failure("why", http_status=status)
    for failure in (made, read({"code": status}), Failure.from_http(status, b"")):
        assert (failure.kind, *names(failure)) == BY_STATUS[status]
        assert failure.http_status == status


@each_dialect
@pytest.mark.parametrize("status", sorted(BY_STATUS.keys() - {402}))
def test_what_a_relay_writes_is_read_as_the_same_kind(dialect, status):
    relay = dialects.Relay(dialect)
    relay.fail(Failure("why", http_status=status))
    relay.close()
    seen = dialects.assemble(relay.release(), dialect, check=False).error
    assert (seen.message, seen.kind) == ("why", BY_STATUS[status][0])


BAD_REQUESTS = """
    invalid_prompt bio_policy misalignment_policy_violation data_residency_mismatch invalid_image
    invalid_image_format invalid_image_mode invalid_image_url invalid_base64_image image_too_large
    image_too_small image_file_too_large image_file_not_found image_parse_error empty_image_file
    image_content_policy_violation unsupported_image_media_type invalid_request_error
    not_found_error request_too_large INVALID_ARGUMENT NOT_FOUND ValidationException
    resourceNotFoundException
"""
NAMES_OF_KINDS = {
    "invalid_request": BAD_REQUESTS,
    "rate_limit": "rate_limit_exceeded rate_limit_error RESOURCE_EXHAUSTED throttlingException",
    "overloaded": "server_is_overloaded overloaded_error UNAVAILABLE ServiceUnavailableException",
    "server": "server_error api_error INTERNAL InternalServerException failed_to_download_image",
    "timeout": "vector_store_timeout timeout_error DEADLINE_EXCEEDED modelTimeoutException",
    "auth": """invalid_api_key authentication_error permission_error UNAUTHENTICATED
        PERMISSION_DENIED AccessDeniedException""",
}


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for kind, names in NAMES_OF_KINDS.items() for name in names.split()],
)
def test_a_name_alone_gives_the_class(name, kind):
    failure = read({"code": name})
    assert (failure.kind, failure.code, BY_STATUS[failure.http_status][0]) == (kind, name, kind)


@pytest.mark.parametrize(
    ("error", "kind", "status"),
    [
        ({"code": 400, "type": "model_unavailable"}, "invalid_request", 400),
        ({"code": 500, "type": "rate_limit_error"}, "rate_limit", 429),
        ({"code": 429, "message": "prompt is too long for your tier"}, "rate_limit", 429),
    ],
)
def test_kind_and_status_agree_where_upstreams_labels_do_not(error, kind, status):
    failure = read(error)
    assert (failure.kind, failure.http_status) == (kind, status)


@pytest.mark.parametrize(
    "error",
    [
        {"code": "insufficient_quota"},
        {"code": 429, "type": "insufficient_quota"},
        {"type": "billing_error"},
    ],
)
def test_no_credit_never_looks_like_a_rate_limit(error):
    assert names(read(error)) == BY_STATUS[402][1:]
    assert written(read(error), "chat")["type"] == "insufficient_quota"
    for dialect in ALL_DIALECTS:
        sent = dialects.Writer(dialect, model="m").fail(read(error))
        assert names(dialects.assemble(sent, dialect, check=False).error) == BY_STATUS[402][1:]


@pytest.mark.parametrize(
    "error",
    [
        {"code": "context_length_exceeded", "message": "Too much."},
        {"code": 400, "metadata": {"error_type": "context_length_exceeded"}, "message": "No."},
        {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"},
        {"code": 400, "message": "The count (9) exceeds the maximum number of tokens allowed (8)."},
        {"code": 400, "message": "This model's maximum context length is 8 tokens."},
        {"code": 500, "message": "the request exceeds the available context size"},
        {"code": 413, "message": "Input is too long for requested model."},
    ],
)
def test_an_overflow_gets_each_targets_sign_and_keeps_its_message(error):
    failure = read(error)
    assert (failure.kind, failure.http_status) == ("invalid_request", 400)
    assert names(failure) == ("context_length_exceeded", *BY_STATUS[400][2:])
    signs = {"anthropic": "prompt is too long", "gemini": "maximum number of tokens allowed"}
    signs |= {"bedrock-invoke": signs["anthropic"], "bedrock": "Input is too long"}
    for dialect in ALL_DIALECTS:
        sent = relayed(e.frame({"error": error}), None, to=dialect).data
        message = dialects.assemble(sent, dialect, check=False).error.message
        assert error["message"] in message
        assert dialect not in signs or message.count(signs[dialect]) == 1


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        *((reason, "server") for reason in ("error", "abort", "network_error")),
        ("insufficient_system_resource", "overloaded"),
    ],
)
def test_a_finish_reason_may_report_a_failure(reason, kind):
    frames = e.frames(*e.chat(e.delta(content="a"), finish=reason))
    result = dialects.assemble(frames, check=False)
    assert (result.status, result.text, result.error.kind) == ("error", "a", kind)
    assert reason in result.error.message and dialects.get("chat").is_terminal(frames[2])


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "why", "type": "requests", "code": None}},
        {"type": "error", "error": {"type": "rate_limit_error", "message": "why"}},
        [{"error": {"code": 429, "message": "why", "status": "RESOURCE_EXHAUSTED"}}],
        {"object": "error", "message": "why"},
        {"error": "why"},
        {"message": "why"},
        {"Message": "why"},
        {"detail": "why"},
    ],
)
def test_an_http_error_in_any_shape(body):
    text = json.dumps(body)
    data = text.encode()
    framed = b"event: error\ndata: %b\n\n" % data
    for given in (body, text, data, memoryview(data), b"\xef\xbb\xbf" + data, framed):
        failure = Failure.from_http(HTTPStatus(429), given)
        assert (failure.message, failure.kind, failure.http_status) == ("why", "rate_limit", 429)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        *((body, "HTTP 503") for body in (None, b"", " \n", {}, b"null")),
        (b"<h1>No\r\n server</h1>", "HTTP 503: <h1>No server</h1>"),
        (b"\xff" + b"x" * 9999, "HTTP 503: \ufffd" + "x" * 499),
        (b"[" * 9999, "HTTP 503: " + "[" * 500),
        (b"[1,2]", "HTTP 503: [1,2]"),
        ({"odd": 1}, '{"odd":1}'),
    ],
    ids=range(10),
)
def test_an_http_error_in_no_shape(body, message):
    failure = Failure.from_http(503, body)
    assert (failure.message, failure.kind) == (message, "overloaded")


def test_a_status_that_is_no_error_is_not_one_to_answer_with():
    assert Failure.from_http(302, b"").http_status == 502
    assert Failure.from_http(200, b'{"error":{"type":"rate_limit_error"}}').http_status == 429
    assert Failure.from_http(200, b'{"error":{"code":400}}').http_status == 400


@pytest.mark.parametrize(("status", "body"), [("429", b""), (b"{}", 429), (429, object())])
def test_from_http_refuses_what_is_no_status_or_body(status, body):
    with pytest.raises(TypeError, match="expected the"):
        Failure.from_http(status, body)


def test_a_failure_that_an_earlier_release_pickled_is_classed_by_its_status():
    pickled = pickle.dumps(Failure("why", "SERVER", http_status=429)).replace(b"SERVER", b"server")
    assert names(pickle.loads(pickled)) == BY_STATUS[429][1:]
