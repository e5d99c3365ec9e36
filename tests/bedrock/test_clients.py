"""boto3 and `AnthropicBedrock`, reading what a relay sends over loopback."""

import json

import anthropic
import pytest
from botocore.exceptions import ClientError, EventStreamError
from botocore.validate import ParamValidator

import dialects
from dialects import Failure
from dialects.testing.turns import ALL_DIALECTS, USAGE, Turn, write
from dialects.testing.turns._frames import encode_frame
from fuzz import binary, cases
from fuzz.rare_cases.bedrock import CASES, START, message_stop, metadata, stop, thought
from tests.support import effort
from tests.support.bedrock_clients import MODEL, real_clients
from tests.support.relaying import relayed, said

CONVERSE, INVOKE = binary.BINARY
TURN = Turn(text=["Hé", ' "said"', " so"], reasoning=["hm"], calls=[("f", ['{"a"', ":1}"])])
RECORDED = [case for case in cases.more_recorded() if case.dialect in binary.BINARY]

each_dialect = pytest.mark.parametrize("dialect", binary.BINARY)
each_source = pytest.mark.parametrize("source", ALL_DIALECTS)


@pytest.fixture(scope="module")
def clients():
    with real_clients() as clients:
        yield clients


def understood(clients, dialect, data):
    """The result of the events as boto3 hands them on. It must raise nothing."""
    heard, assembler = clients.boto3_stream(dialect, data), dialects.Assembler(dialect)
    assert heard.error is None
    for event in heard.events:
        assembler.feed_dict(event)
    return assembler.close()


def raised(clients, dialect, data):
    """The code and the message that boto3 raises with. `AnthropicBedrock` must raise too."""
    error = clients.boto3_stream(dialect, data).error
    assert isinstance(error, EventStreamError)
    if dialect == INVOKE:
        with pytest.raises(anthropic.APIStatusError):
            clients.final_message(data)
    return error.response["Error"]["Code"], error.response["Error"]["Message"]


def with_keepalives(frames, source, **options):
    relay = dialects.Relay(source, **options)
    sent = relay.keepalive() + b"".join(relay.feed(frame) + relay.keepalive() for frame in frames)
    relay.close()
    return sent + relay.keepalive() + relay.release()


@pytest.mark.skipif(not RECORDED, reason=cases.NO_MORE_RECORDINGS)
def test_recorded_streams_and_their_replays(clients):
    for case in effort.recordings(RECORDED, 6):
        result = dialects.assemble(case.data)
        for data in case.data, dialects.replay(result.response, case.dialect):
            cases.assert_as_expected(understood(clients, case.dialect, data), case.expect)
            if case.dialect == INVOKE:
                message = clients.final_message(data).to_dict()
                assert said(dialects.assemble(dialects.replay(message, INVOKE))) == said(result)


@pytest.mark.parametrize(("name", "events", "expect"), CASES, ids=[case[0] for case in CASES])
def test_a_repaired_case_reads_as_it_assembles_or_else_raises(clients, name, events, expect):
    run = relayed(binary.frames(CONVERSE, *events), CONVERSE, repair=True)
    if run.relay.failure:
        assert raised(clients, CONVERSE, run.data)[1] == run.relay.failure.message
    else:
        ours, theirs = dialects.assemble(run.data), understood(clients, CONVERSE, run.data)
        assert (theirs.status, said(theirs)) == ("complete", said(ours))
        assert (theirs.text, theirs.reasoning) == (run.result.text, run.result.reasoning)


@pytest.mark.parametrize(
    "name",
    [
        *("guardrail-with-no-text", "signature-in-pieces", "redacted-reasoning-in-pieces"),
        *("citations", "the-providers-own-tool", "image", "calls-with-no-text", "cache"),
    ],
)
def test_a_response_is_one_that_converse_could_have_returned(clients, name):
    [events] = [events for known, events, _ in CASES if known == name]
    response = dialects.assemble(binary.frames(CONVERSE, *events)).response
    clients.answer_with(json.dumps(response).encode(), content_type="application/json")
    returned = clients.boto3.converse(modelId=MODEL, messages=[])
    assert dialects.assemble(dialects.replay(returned, CONVERSE)).response == response
    del returned["ResponseMetadata"]
    shape = clients.boto3.meta.service_model.shape_for("ConverseResponse")
    assert ParamValidator().validate(returned, shape).generate_report() == ""


def test_redacted_reasoning_reaches_boto3_as_its_bytes(clients):
    events = START, thought(0, redactedContent="//79"), stop(0), message_stop(), metadata()
    response = dialects.assemble(binary.frames(CONVERSE, *events)).response
    heard = clients.converse_stream(dialects.replay(response, CONVERSE))
    assert heard.events[1] == thought(0, redactedContent=b"\xff\xfe\xfd")


@each_dialect
@each_source
def test_from_every_dialect_with_keepalives(clients, source, dialect):
    stream = write(source, TURN)
    expected = dialects.assemble(stream.data)
    data = with_keepalives(stream.frames, source, to=dialect)
    result = understood(clients, dialect, data)
    assert (result.text, result.reasoning, result.faults) == (expected.text, expected.reasoning, [])
    assert [call.input for call in result.tool_calls] == [c.input for c in expected.tool_calls]
    assert result.finish_reason == expected.finish_reason
    assert (result.usage.input_tokens, result.usage.cache_read_tokens) == (120, USAGE["cached"])
    if dialect == INVOKE:
        message = clients.final_message(data)
        assert [block.text for block in message.content if block.type == "text"] == [result.text]
        assert message.usage.output_tokens == USAGE["output"]


@each_dialect
def test_a_keepalive_never_reaches_the_caller(clients, dialect):
    stream = write(dialect, TURN)
    data = with_keepalives(stream.frames, dialect)
    assert len(binary.messages(data)) > 2 * len(stream.frames)
    assert clients.boto3_stream(dialect, data) == clients.boto3_stream(dialect, stream.data)


@each_dialect
def test_the_writer(clients, dialect):
    writer = dialects.Writer(dialect, model="guard")
    start = writer.keepalive() + writer.feed(dialects.Text("No."))
    ending = writer.close("content_filter", dialects.Usage(input_tokens=3, output_tokens=4))
    result = understood(clients, dialect, start + ending)
    assert (result.text, result.finish_reason, result.faults) == ("No.", "content_filter", [])
    assert raised(clients, dialect, start + writer.fail("Lost")) == (
        "internalServerException",
        "Lost",
    )


@each_dialect
@pytest.mark.parametrize("options", [{}, {"repair": True}], ids=str)
@pytest.mark.parametrize("into_frame", [0, 1, 12, 60, -1])
def test_boto3_alone_is_silent_on_a_cut(clients, dialect, options, into_frame):
    frames = write(dialect, TURN).frames
    body = b"".join(frames[:4]) + frames[4][:into_frame]
    alone = clients.boto3_stream(dialect, body)
    assert alone.error is None
    run = relayed(body, dialect, **options)
    assert run.result.status == "truncated"
    assert raised(clients, dialect, run.data) == (
        "modelStreamErrorException",
        run.result.error.message,
    )
    assert clients.boto3_stream(dialect, run.data).events == alone.events


@each_dialect
@each_source
def test_a_cut_in_any_dialect_raises(clients, source, dialect):
    data = write(source, TURN).data
    run = relayed(data[: len(data) // 3], source, to=dialect)
    assert "before the model had finished" in raised(clients, dialect, run.data)[1]


@each_dialect
@pytest.mark.parametrize("place", [0, 3, 7, 11, 40, -5, -1])
def test_a_corrupt_frame_is_replaced_by_an_exception(clients, dialect, place):
    frames = write(dialect, TURN).frames
    corrupt = bytearray(frames[3])
    corrupt[place] ^= 1
    run = relayed([*frames[:3], corrupt, *frames[4:]], dialect)
    assert run.data.startswith(b"".join(frames[:3]))
    assert "CRC" in raised(clients, dialect, run.data)[1]


def exception(name, key="message", kind="exception"):
    return binary.event_frame(name, {key: "Slow down"}, kind)


ERROR_HEADERS = {
    ":message-type": "error",
    ":error-code": "Throttling",
    ":error-message": "Slow down",
}
REPORTS = {
    "as Bedrock writes it": exception("throttlingException"),
    "with a capital initial": exception("ThrottlingException"),
    "with Message for message": exception("throttlingException", "Message"),
    "unlisted": exception("modelNotReadyException"),
    "as an event": exception("throttlingException", kind="event"),
    "in headers": encode_frame(ERROR_HEADERS, b""),
    "in a chunk": binary.chunk_frame(
        {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
    ),
}


@pytest.mark.sampled(14)
@each_dialect
@pytest.mark.parametrize("options", [{}, {"repair": True}], ids=str)
@pytest.mark.parametrize("events_before", [0, 3])
@pytest.mark.parametrize("report", REPORTS)
def test_every_kind_of_report_raises_with_its_words(
    clients, dialect, options, events_before, report
):
    frames = write(dialect, TURN).frames
    run = relayed([*frames[:events_before], REPORTS[report], *frames[3:]], dialect, **options)
    assert (run.result.status, run.result.error.kind) == ("error", "rate_limit")
    code = "Throttling" if report == "in headers" else "throttlingException"
    assert raised(clients, dialect, run.data) == (code, "Slow down")


@each_dialect
@pytest.mark.parametrize(
    ("status", "kind", "name", "http_name"),
    [
        (429, "rate_limit", "throttlingException", "ThrottlingException"),
        (503, "overloaded", "serviceUnavailableException", "ServiceUnavailableException"),
        (400, "invalid_request", "validationException", "ValidationException"),
        (404, "invalid_request", "validationException", "ResourceNotFoundException"),
        (500, "server", "internalServerException", "InternalServerException"),
        (403, "auth", "internalServerException", "AccessDeniedException"),
        (408, "timeout", "modelTimeoutException", "ModelTimeoutException"),
    ],
)
def test_each_class_of_failure(clients, dialect, status, kind, name, http_name):
    failure = Failure.from_http(status, b'{"message":"Why"}')
    data = dialects.Writer(dialect, model="toy").fail(failure)
    if (dialect, kind) == (CONVERSE, "timeout"):  # ConverseStream does not list it
        name = "internalServerException"
    assert raised(clients, dialect, data) == (name, "Why")
    assert dialects.assemble(data, dialect, check=False).error.kind == kind

    body = json.dumps(dialects.get(dialect).error_body(failure)).encode()
    clients.answer_with(body, failure.http_status, "application/json")
    with pytest.raises(ClientError, match="Why") as caught:
        clients.boto3.converse_stream(modelId=MODEL, messages=[])
    assert type(caught.value).__name__ == http_name


@pytest.mark.parametrize("model", [MODEL, f"arn:aws:bedrock:us-east-1:1:inference-profile/{MODEL}"])
def test_the_clients_routes(clients, model):
    def last_route():
        request = clients.server.requests[-1]
        dialect = dialects.for_route(request.path)
        return dialect.name, dialect.streaming(request.body, request.path)

    clients.answer_with(b"{}", content_type="application/json")
    clients.boto3.converse(modelId=model, messages=[])
    assert last_route() == (CONVERSE, False)
    clients.boto3.invoke_model(modelId=model, body="{}")["body"].read()
    assert last_route() == (INVOKE, False)
    clients.answer_with(write(CONVERSE, TURN).data)
    list(clients.boto3.converse_stream(modelId=model, messages=[])["stream"])
    assert last_route() == (CONVERSE, True)
    clients.answer_with(write(INVOKE, TURN).data)
    list(clients.anthropic.messages.create(model=model, max_tokens=1, messages=[], stream=True))
    assert last_route() == (INVOKE, True)
