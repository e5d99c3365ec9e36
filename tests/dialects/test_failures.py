"""A failure's class survives reading and writing, in every dialect."""

import gzip
import json
import pickle
from http import HTTPStatus
from pathlib import Path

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
    resourceNotFoundException failed_to_download_image cyber_policy string_above_max_length
"""
NAMES_OF_KINDS = {
    "invalid_request": BAD_REQUESTS,
    "rate_limit": "rate_limit_exceeded rate_limit_error RESOURCE_EXHAUSTED throttlingException",
    "overloaded": "server_is_overloaded overloaded_error UNAVAILABLE ServiceUnavailableException",
    "server": "server_error api_error INTERNAL InternalServerException",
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
        {"type": "usage_limit_reached"},
        {"code": "credit_balance_exhausted"},
        {"code": "project_spend_limit_exceeded"},
        {"code": "organization_usage_limit_exceeded", "type": "rate_limit_error"},
        {"code": 429, "type": "exceeded_current_quota_error"},
        {"code": 500, "message": "Insufficient Balance"},
        {"type": "invalid_request_error", "message": "Your credit balance is too low to go on."},
    ],
)
def test_no_credit_never_looks_like_a_rate_limit(error):
    assert names(read(error)) == BY_STATUS[402][1:]
    assert written(read(error), "chat")["type"] == "insufficient_quota"
    assert not read(error).retryable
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
        {"code": 400, "message": "Input Tokens Exceeded: Number of input tokens exceeds maximum."},
        {"code": 400, "message": "prompt too long; exceeded max context length by 12 tokens"},
        {"code": 400, "type": "too_many_prompt_tokens", "message": "Too much."},
        {"code": 400, "message": "input length and `max_tokens` exceed context limit: 9 + 9 > 8"},
        {"code": 400, "message": "The input is longer than the model's context length."},
        {"code": 400, "message": "Please reduce the length of the messages or completion."},
        {"message": "No", "metadata": {"raw": '{"error":{"code":"context_length_exceeded"}}'}},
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
        {"msg": "why"},
        {"detail": {"message": "why"}},
        {"error": {"message": {"message": "why"}}},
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


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        ('{"detail":"no schema"}', "no schema"),
        ('[{"error":{"code":400,"message":"no schema"}}]', "no schema"),
        ({"error": {"message": {"message": "no schema"}}}, "no schema"),
        ("no\nschema", "no schema"),
        ('{"odd":1}', '{"odd":1}'),
    ],
)
def test_the_reason_that_a_gateway_wraps_reaches_the_client(raw, reason):
    error = {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}
    for failure in (read(error), Failure.from_http(400, {"error": error})):
        assert written(failure, "anthropic")["message"] == f"Provider returned error: {reason}"


def test_a_status_and_headers_may_stand_beside_the_error():
    event = {"type": "error", "status_code": 429, "error": {"message": "why"}}
    frame = e.frame(event | {"headers": {"Retry-After": "7"}})
    failure = dialects.assemble(frame, "responses", check=False).error
    assert (failure.kind, failure.retry_after) == ("rate_limit", 7)


def test_bedrock_names_its_error_in_a_header():
    headers = {"x-amzn-ErrorType": "ThrottlingException:http://example.invalid/"}
    failure = Failure.from_http(500, {"message": "why"}, headers)
    assert (failure.code, failure.kind) == ("ThrottlingException", "rate_limit")


NOON = "Thu, 31 Dec 2026 12:00:%02d GMT"


@pytest.mark.parametrize(
    ("headers", "error", "seconds"),
    [
        ({"Retry-After": "7"}, {"retry_after": 9}, 7),
        ({"retry-after": "0"}, {"retry_after": 9}, 0),
        ([(b"retry-after", b"2"), (b"retry-after-ms", b"1500")], {}, 1.5),
        ({"Retry-After": NOON % 30, "Date": NOON % 10}, {}, 20),
        ({"Retry-After": NOON % 10, "Date": NOON % 30}, {}, 0),
        *(({"Retry-After": bad}, {}, None) for bad in ("soon", "-1", "nan", "inf", "", NOON % 0)),
        ({"Retry-After": "soon", "Date": NOON % 0}, {"resets_in_seconds": 60}, 60),
        (None, {"details": [{"@type": "QuotaFailure"}, {"retryDelay": "34s"}]}, 34),
        (None, {"metadata": {"retry_after_seconds": 3}}, 3),
        (None, {"message": "Please try again in 250ms. Visit us."}, 0.25),
        (None, {"message": "Please try again in 1m2.5s."}, 62.5),
        (None, {"message": "Please retry after 20 seconds."}, 20),
        (None, {"message": "Try again in 2 minutes"}, 120),
        (None, {"message": "Try again in a while", "retry_after": True}, None),
    ],
)
def test_how_long_upstream_asks_to_wait(headers, error, seconds):
    body = {"error": {"message": "why"} | error}
    failure = Failure.from_http(429, body, headers=headers)
    assert failure.retry_after == pickle.loads(pickle.dumps(failure)).retry_after == seconds


@each_dialect
@pytest.mark.parametrize("status", [*BY_STATUS, 410, 422, 424, 501, 520])
def test_clients_retry_a_status_just_if_the_failure_is_passing(dialect, status):
    failure, dialect = Failure.from_http(status, "why"), dialects.get(dialect)
    assert failure.retryable == (status in (408, 409, 424, 429) or status >= 500)
    retried = {429, 500, 502, 503, 504}  # by boto3, and the others add to these
    retried |= set() if "bedrock" in dialect.name else {408, 529}
    assert (dialect.error_status(failure) in retried) == failure.retryable
    read_back = Failure.from_http(dialect.error_status(failure), dialect.error_body(failure))
    assert read_back.retryable == failure.retryable


def test_each_dialect_has_its_own_status_for_an_overload_and_none_retries_a_spent_quota():
    overload, spent = Failure("why", "overloaded"), read({"code": "insufficient_quota"})
    for name in ALL_DIALECTS:
        assert dialects.get(name).error_status(overload) == (529 if name == "anthropic" else 503)
        assert dialects.get(name).error_status(spent) == (400 if "bedrock" in name else 402)


def test_a_cut_is_worth_another_try_unless_it_was_ours():
    assert Failure("why", "interrupted").retryable
    assert not Failure("why", "interrupted", "stopped").retryable
    assert not Failure("why", "limit").retryable


def test_recorded_bad_requests_are_permanent_and_only_the_overflows_compact():
    path = Path(__file__).parents[3] / "shared/requests/requests.jsonl.gz"
    if not path.exists():
        pytest.skip("the recorded requests are not in ../shared")
    with gzip.open(path) as lines:
        refused = [json.loads(line) for line in lines if b'"error"' in line]
    overflows = []
    for case in (case for case in refused if case["status"] == 400):
        for body in (case["error"], {"error": {"message": case["error"]}}):
            failure = Failure.from_http(400, body)
            assert (failure.http_status, failure.retryable) == (400, False), case["name"]
        if names(failure)[0] != "invalid_prompt":
            assert names(failure)[0] == "context_length_exceeded", case["name"]
            overflows.append(case["provider"])
    assert sorted(overflows) == [
        *("anthropic", "bedrock", "deepseek", "llamacpp"),
        *("ollama", "openrouter", "perplexity", "vertex"),
    ]
