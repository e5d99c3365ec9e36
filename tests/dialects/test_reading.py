"""What a client gets of finish reasons, resumed streams, SDKs' chunks and dense JSON."""

import json
import tracemalloc

import pytest

import dialects
import sse
from dialects import edit
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import events as e
from tests.support.relaying import codes, relayed

SPELLINGS = {
    "chat": lambda text, ends: e.delta(content=text, finish="stop" if ends else None),
    "completions": lambda text, ends: e.legacy(text, finish="stop" if ends else None),
    "gemini": lambda text, ends: e.parts({"text": text}, finish="STOP" if ends else None),
}


def entries_in(data):
    events = [json.loads(event.data) for event in sse.iter_events([data]) if event.data != "[DONE]"]
    return [entry for event in events for entry in event.get("choices") or event["candidates"]]


# A letter is a token, and a dot a finish reason on the same chunk.
@pytest.mark.parametrize("shape", ["a. b. c.", ". . a b c . .", "a b . c", "a . b . c .", "a. b c"])
@pytest.mark.parametrize("dialect", SPELLINGS)
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_finish_reason_comes_once_and_last(dialect, shape, is_edited):
    options = {"edit": [edit.Editor()]} if is_edited else {"repair": True}
    events = [SPELLINGS[dialect](each.strip("."), "." in each) for each in shape.split()]
    sent = relayed(e.frames(*events, *[e.DONE] * (dialect != "gemini")), dialect, **options).data
    entries = entries_in(sent)
    ends = [n for n, x in enumerate(entries) if x.get("finish_reason") or x.get("finishReason")]
    assert len(ends) == 1
    assert '"c"' in json.dumps(entries[: ends[0] + 1])
    assert dialects.assemble(sent, dialect).text == "abc"


@pytest.mark.parametrize("dialect", SPELLINGS)
def test_a_last_token_does_not_wait_for_its_finish_reason(dialect):
    frames = e.frames(SPELLINGS[dialect]("a", False), SPELLINGS[dialect]("b", True))
    assert relayed(frames, dialect, repair=True).early[1] == frames[1]


def test_an_audio_streams_own_ending_is_not_doubtful():
    audio = e.delta(audio={"data": "AAAA"}), e.delta(audio={"expires_at": 9})
    assert dialects.assemble(e.frames(e.ROLE, *audio, e.DONE), strict=True).status == "complete"


def test_a_resumed_stream_passes_through_a_repair_from_any_event():
    turn = Turn(text=["a", "b", "c"], reasoning=["d"], calls=[("f", ['{"a"', ":1}"])])
    stream = write("responses", turn)
    whole = dialects.assemble(stream.data)
    for start in range(2, len(stream.frames)):
        frames = stream.frames[start:]
        out = relayed([*frames[:-1], e.frame({"type": "ping"}), frames[-1]], None, repair=True)
        assert out.data == b"".join(frames), start
        assert (out.result.id, out.result.text) == (whole.id, "abc")
        assert out.result.tool_calls == whole.tool_calls


def test_a_cut_resumed_stream_ends_in_a_failure():
    frames = write("responses", Turn(["a", "b"])).frames[4:-1]
    out = relayed(frames, "responses", repair=True)
    assert out.early == frames and b"response.failed" in out.ending


def test_a_patchs_diff_events_pass_a_repair():
    item = {"id": "p", "type": "apply_patch_call", "call_id": "c", "operation": {"diff": "+a"}}
    stream = e.stream(
        *(e.CREATED, e.added(0, item | {"operation": {"diff": ""}})),
        e.within("apply_patch_call_operation_diff.delta", item_id="p", delta="+a"),
        e.within("apply_patch_call_operation_diff.done", item_id="p", diff="+a"),
        *(e.done(0, item), e.lifecycle("completed", item)),
    )
    out = relayed(stream, "responses", repair=True)
    assert (out.data, codes(out.result.faults)) == (stream, [])


def test_a_call_in_snake_case_is_reviewed():
    stream = e.stream(e.parts({"function_call": {"name": "rm", "args": {}}}, finish="STOP"))
    assert b'"rm"' not in relayed(stream, "gemini", edit=[edit.ReviewCalls(lambda _: None)]).data


def test_every_name_that_google_genai_reads_is_respelled():
    types = pytest.importorskip("google.genai.types")
    schema = types.GenerateContentResponse.model_fields | types.Part.model_fields
    for model in (types.Candidate, types.FunctionCall, types.GenerateContentResponseUsageMetadata):
        schema |= model.model_fields
    names = {name: field.alias for name, field in schema.items() if "_" in name}
    del names["sdk_http_response"]
    event = e.parts({"text": "a", "videoMetadata": dict.fromkeys(names, "x")}, finish="STOP")
    [part] = dialects.assemble(e.stream(event)).response["candidates"][0]["content"]["parts"]
    assert list(part["videoMetadata"]) == list(names.values())


@pytest.mark.parametrize("key", ["sdkHttpResponse", "sdk_http_response", "ResponseMetadata"])
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_an_sdks_copy_of_the_headers_goes_nowhere(dialect, key):
    stream, exchange = write(dialect, Turn(["a"])), {key: {"headers": {"set-cookie": "secret"}}}
    relay = dialects.Relay(dialect)
    sent = b"".join(relay.feed_dict(event | exchange) for event in stream.events)
    result = relay.close()
    assert (result.text, "secret" in json.dumps(result.response)) == ("a", False)
    assert b"secret" not in sent + relay.release()
    assert b"secret" not in dialects.replay(result.response | exchange, dialect)


def test_a_result_tells_each_calls_kind_and_namespace():
    custom = {"id": "c", "type": "custom_tool_call", "call_id": "c", "name": "sh", "input": "ls"}
    last = e.lifecycle("completed", e.called("{}") | {"namespace": "crm"}, custom)
    calls = dialects.assemble(e.stream(last)).tool_calls
    assert [(call.kind, call.namespace) for call in calls] == [
        ("function", "crm"),
        ("custom", None),
    ]
    calls = dialects.translate(last["response"], "responses", to="chat")
    calls = dialects.assemble(dialects.replay(calls, "chat")).tool_calls
    assert [call.kind for call in calls] == ["function", "custom"]


def test_merging_shares_an_events_objects_and_never_changes_them():
    first, second = {"x": {"a": {"b": "1"}, "c": [{"index": 0, "d": "1"}]}}, {"y": 1}
    frames = e.frames(
        *e.chat(e.call(0, "{}", "f", "c"), *(e.delta(**first),) * 2, e.delta(**second))
    )
    out = relayed(frames, "chat", repair=True, model="m")  # which holds them, and writes them anew
    assert [entry["delta"] for entry in entries_in(out.data)[2:4]] == [first, first]
    merged = out.result.response["choices"][0]["message"]["x"]
    assert merged == {"a": {"b": "11"}, "c": [{"index": 0, "d": "1"}]}


@pytest.mark.parametrize("dense", [list, lambda many: dict(enumerate(many))], ids=["list", "dict"])
def test_merging_takes_no_more_memory_than_parsing(dense):
    frame = e.frame(e.delta(x=dense([{"a": {}}] * 5000)))

    def peak(work):
        tracemalloc.start()
        work()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    frames = [e.frame(e.ROLE), frame, e.frame(e.STOP), e.DONE]
    assert peak(lambda: dialects.assemble(frames)) < 1.5 * peak(lambda: json.loads(frame[5:]))


@pytest.mark.parametrize("repair", [False, True])
def test_a_bedrock_relay_that_is_stopped_after_message_stop_reads_as_filtered(repair):
    relay = dialects.Relay("bedrock", repair=repair)
    sent = b"".join(map(relay.feed, write("bedrock", Turn(["a"])).frames[:-1]))
    relay.stop("No.")
    relay.close()
    seen = dialects.assemble(sent + relay.release())
    assert (seen.text, seen.finish_reason) == ("aNo.", "content_filter")
