"""Editors in a relay: what the client gets, in every dialect, and what it does not."""

import asyncio
import json
import tracemalloc
from dataclasses import replace

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects import Reasoning, Text, ToolCallArguments, ToolCallStart
from dialects.edit import Editor, Redact, ReviewCalls, Stop, ThinkTags
from dialects.testing import cuts, probe
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import events as e
from fuzz import fast_path
from fuzz.editing import HoldAll, Recorder, events_in
from tests.aio.harness import FOREVER, simulated
from tests.support import sdks
from tests.support.relaying import codes, relayed

WITH_CALLS = [name for name in ALL_DIALECTS if name != "completions"]
ROUTES = [(name, name) for name in ALL_DIALECTS]
ROUTES += zip(ALL_DIALECTS, [*ALL_DIALECTS[1:], ALL_DIALECTS[0]], strict=True)
each_route = pytest.mark.parametrize(("dialect", "to"), ROUTES)
with_calls = pytest.mark.parametrize(
    ("dialect", "to"), [r for r in ROUTES if "completions" not in r]
)

KEY = r"sk-\w{4,}"
LEAKY = Turn(text=["Use s", "k-ab", "cdef", " and", " rest"])
CALLS = Turn(["Hi"], calls=[("wipe_disk", ['{"a"', ":1}"]), ("read", ['{"b":"sk-ab', 'cdef"}'])])


def client_of(run, dialect):
    result = dialects.assemble(run.data, dialect)
    assert result.faults == []
    return result


def spelled(data):
    """With any binary frames opened."""
    return json.dumps(events_in(data))


class Raising(Editor):
    def __init__(self, error, at=" and"):
        self.error, self.at = error, at

    def feed(self, delta):
        if self.at and self.at in getattr(delta, "text", ""):
            raise self.error
        return [delta]

    def close(self):
        raise self.error


# Redacting


@given(
    st.sampled_from(ROUTES),
    st.sampled_from([r"ab+", r"\bb\w*", "a b|é", r"a(?=b)", r"\w+@\w+", r'"\n?', "b$"]),
    st.lists(st.text('ab @é"\n', min_size=1, max_size=4), max_size=25),
    st.integers(0, 99),
)
def test_redact_equals_sub_under_any_cut_of_tokens_and_bytes(route, pattern, tokens, seed):
    (dialect, to), tokens = route, ["x", *tokens]
    stream = write(dialect, Turn(tokens))
    chunks = cuts(stream.data, seed=seed) if seed % 2 else stream.frames
    with fast_path.eager():
        run = relayed(chunks, dialect, to=to, edit=[Redact(pattern, "<>")])
    assert run.result.text == "".join(tokens)
    assert client_of(run, to).text == regex.sub(pattern, "<>", "".join(tokens))


@pytest.mark.sampled(4)
@with_calls
def test_the_vendors_sdk_reads_an_edited_stream(dialect, to):
    turn = replace(CALLS, text=["<think>a sk-ab", "cdef</think>", *LEAKY.text])
    editors = [ThinkTags(), Redact(KEY), ReviewCalls(lambda c: c if c.name == "read" else None)]
    run = relayed(write(dialect, turn).frames, dialect, to=to, model="alias", edit=editors)
    reading, result = sdks.read(to, run.data), client_of(run, to)
    assert (reading.reasoning, reading.text) == ("a [redacted]", "Use [redacted] and rest")
    assert (reading.finish_reason, len(reading.calls)) == ("tool_calls", 1)
    assert [(call.name, call.input) for call in result.tool_calls] == [
        ("read", {"b": "[redacted]"})
    ]
    assert result.model == (None if to == "bedrock" else "alias")
    assert not regex.search("cdef|wipe_disk", spelled(run.data))


@each_route
def test_text_that_cannot_start_a_match_goes_out_with_its_chunk(dialect, to):
    relay, sent = dialects.Relay(dialect, to=to, edit=[Redact(KEY)]), b""
    for frame in write(dialect, Turn(["one", " cats", "!"] * 9 + ["end"])).frames:
        sent += relay.feed(frame)
        assert dialects.assemble(sent, to, check=False).text == relay.snapshot().text.rstrip("s")


@pytest.mark.parametrize("dialect", [name for name in ALL_DIALECTS if name != "bedrock-invoke"])
def test_a_run_takes_the_fast_path_even_if_every_token_is_held(dialect):
    relay = dialects.Relay(dialect, edit=[Redact(r"\w+@\w+")])
    for frame in write(dialect, Turn([" word"] * 100)).frames[:90]:
        relay.feed(frame)
    assert fast_path.carried(relay) > 60


def test_a_subclass_that_has_its_own_feed_gets_every_token_of_a_run():
    class Upper(Redact):
        def feed(self, delta):
            return super().feed(Text(delta.text.upper()))

    frames = write("chat", Turn([" ab"] * 50)).frames
    run = relayed(frames, "chat", edit=[ThinkTags(), Redact("a", "c"), Upper("B", "D")])
    assert client_of(run, "chat").text == " CD" * 50


def test_a_replacement_that_raises_in_a_run_fails_the_stream():
    relay = dialects.Relay("chat", edit=[ThinkTags(), Redact("y"), Redact("!", lambda _: 1 / 0)])
    with pytest.raises(ZeroDivisionError):
        list(map(relay.feed, write("chat", Turn([" x"] * 30 + ["!", " x"])).frames))
    relay.close()
    assert relay.failure and b"!" not in relay.release()


def test_choices_are_edited_apart_and_text_may_follow_a_finish():
    tokens = [(0, "sk-a"), (1, "x sk-"), (0, "bcd"), (1, "no")]
    events = [e.delta(index, role="assistant") for index in (0, 1)]
    events += [e.delta(index, content=text) for index, text in tokens]
    events += [e.delta(0, "stop"), e.delta(0, content="ef."), e.delta(1, "length"), e.DONE]
    run = relayed(e.frames(*events), "chat", edit=[Redact(KEY)])
    choices = client_of(run, "chat").response["choices"]
    said = [(choice["message"]["content"], choice["finish_reason"]) for choice in choices]
    assert said == [("[redacted].", "stop"), ("x sk-no", "length")]


def test_geminis_first_entry_stays_the_first_candidates():
    def event(*texts, **fields):
        contents = ({"role": "model", "parts": [{"text": text}]} for text in texts)
        entries = [{"content": each, "index": n, **fields} for n, each in enumerate(contents)]
        return {"candidates": entries}

    frames = e.frames(event("a s", "b sk-ab"), event("o", "cd", finishReason="STOP"))
    run = relayed(frames, "gemini", edit=[Redact(KEY)])
    firsts = [each["candidates"][0]["content"]["parts"][0]["text"] for each in events_in(run.data)]
    assert "".join(firsts) == "a so"
    second = client_of(run, "gemini").response["candidates"][1]
    assert second["content"]["parts"] == [{"text": "b [redacted]"}]


def test_feed_dict_is_edited_too():
    relay = dialects.Relay("responses", edit=[Redact(KEY)])
    sent = b"".join(map(relay.feed_dict, write("responses", LEAKY).events))
    relay.close()
    assert dialects.assemble(sent + relay.release()).text == "Use [redacted] and rest"


@each_route
def test_an_unstreamed_body_is_edited_too(dialect, to):
    run = relayed(
        json.dumps(write(dialect, LEAKY).response).encode(), dialect, to=to, edit=[Redact(KEY)]
    )
    assert client_of(run, to).text == "Use [redacted] and rest"


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_an_editor_that_changes_nothing_passes_the_probe(dialect):
    def proxy(chunks):
        relay = dialects.Relay(dialect, edit=[Editor()])
        yield from map(relay.feed, chunks)
        relay.close()
        yield relay.release()

    report = probe(proxy, dialect)
    assert report.passed, str(report)


# Repeats


def thinking(index, text, signature):
    return [
        e.start(index, "thinking", thinking="", signature=""),
        e.add(index, thinking=text),
        e.add(index, signature=signature),
        e.stop(index),
    ]


@pytest.mark.parametrize("options", [{}, {"to": "responses", "carry_signatures": True}])
def test_only_changed_reasoning_loses_its_signature(options):
    blocks = [*thinking(0, "a sk-abcd.", "ONE"), *thinking(1, "held s", "TWO")]
    run = relayed(e.frames(*e.message(*blocks)), "anthropic", edit=[Redact(KEY)], **options)
    response = dialects.assemble(run.data).response
    if options:
        assert [signature.value for signature in dialects.signatures_in(response)] == ["TWO"]
    else:
        said = [(block["thinking"], block["signature"]) for block in response["content"]]
        assert said == [("a [redacted].", ""), ("held s", "TWO")]
    assert codes(run.relay.dropped) == ["dropped-signature"]


def test_geminis_signed_text_outlives_its_signature():
    thought, signed = (
        {"text": "sk-abcd.", "thought": True},
        {"text": "cats", "thoughtSignature": "S"},
    )
    frames = e.frames(e.parts(thought), e.parts(signed), e.parts({"text": "!"}, finish="STOP"))
    run = relayed(frames, "gemini", edit=[Redact(KEY)])
    assert (client_of(run, "gemini").text, b"thoughtSignature" in run.data) == ("cats!", False)


def test_a_match_may_span_blocks_and_what_follows_keeps_its_own():
    blocks = [e.start(0), e.add(0, text="a sk-ab"), e.stop(0), e.start(1), e.add(1, text="cd")]
    blocks += [e.stop(1), e.start(2), e.add(2, text=". Next"), e.stop(2)]
    run = relayed(e.frames(*e.message(*blocks)), "anthropic", edit=[Redact(KEY)])
    content = client_of(run, "anthropic").response["content"]
    assert [block["text"] for block in content] == ["a [redacted]", ". Next"]


def echoing(text):
    tokens = [{"token": text, "logprob": -1.0}]
    note = {"type": "url_citation", "url_citation": {"start_index": 0, "end_index": len(text)}}
    return e.chat(
        e.delta(content=text, choice={"logprobs": {"content": tokens}}, annotations=[note])
    )


def test_logprobs_and_citations_are_dropped_only_after_a_change():
    clean, leaky = e.stream(*echoing("no secrets")), e.stream(*echoing("sk-abcd"))
    kept, edited = (relayed(data, "chat", edit=[Redact(KEY)]) for data in (clean, leaky))
    assert (client_of(kept, "chat").response, kept.relay.dropped) == (kept.result.response, [])
    assert codes(edited.relay.dropped) == ["dropped-logprobs", "dropped-citation"]
    assert not regex.search(b"abcd|end_index", edited.data)


@pytest.mark.parametrize(("last", "dropped"), [("cd", ["dropped-media"]), (" no", [])])
def test_audio_is_dropped_if_its_transcript_has_a_match(last, dropped):
    pieces = [{"id": "a", "transcript": "sk-ab"}, {"transcript": last}, {"data": "SOUND"}]
    run = relayed(
        e.frames(*e.chat(*(e.delta(audio=p) for p in pieces))), "chat", edit=[Redact(KEY)]
    )
    assert codes(run.relay.dropped) == dropped
    assert (b"SOUND" in run.data) == (b"sk-ab" in run.data) == (not dropped)


@pytest.mark.parametrize(("last", "dropped"), [("cd", ["dropped-media"]), (" no", [])])
def test_so_is_responses_audio(last, dropped):
    audio = [{"type": "response.audio.transcript.delta", "delta": text} for text in ("sk-ab", last)]
    *events, terminal = write("responses", Turn(["Hi"])).events
    run = relayed(e.frames(*events, *audio, terminal), "responses", edit=[Redact(KEY)])
    assert (codes(run.relay.dropped), b"sk-ab" in run.data) == (dropped, not dropped)


def test_the_providers_tools_and_cited_text_are_redacted_as_asides():
    search = e.start(0, "server_tool_use", id="s1", name="web_search", input={})
    query = [e.add(0, partial_json=piece) for piece in ('{"query":"sk-ab', 'cd"}')]
    cited = e.add(1, citation={"type": "char_location", "cited_text": "sk-abcd"})
    blocks = [search, *query, e.stop(0), e.start(1), cited, e.add(1, text="Hi"), e.stop(1)]
    run = relayed(e.frames(*e.message(*blocks)), "anthropic", edit=[Redact(KEY)])
    tool, text = client_of(run, "anthropic").response["content"]
    assert tool["input"]["query"] == text["citations"][0]["cited_text"] == "[redacted]"


def test_a_citation_is_dropped_only_from_the_block_that_was_edited():
    blocks = []
    for index, text in enumerate(["sk-abcd.", "Fine."]):
        cited = e.add(index, citation={"type": "char_location", "cited_text": "source"})
        blocks += e.start(index), cited, e.add(index, text=text), e.stop(index)
    run = relayed(e.frames(*e.message(*blocks)), "anthropic", edit=[Redact(KEY)])
    content = client_of(run, "anthropic").response["content"]
    assert [bool(block.get("citations")) for block in content] == [False, True]
    assert codes(run.relay.dropped) == ["dropped-citation"]


def test_a_summary_that_the_closing_events_restate_is_edited_too():
    item = {"id": "i1", "type": "reasoning", "summary": []}
    final = item | {"summary": [{"type": "summary_text", "text": "new sk-abcd"}]}
    delta = e.within("reasoning_summary_text.delta", summary_index=0, item_id="i1", delta="old.")
    events = [e.lifecycle("created"), e.added(0, item), delta, e.done(0, final)]
    run = relayed(
        e.frames(*events, e.lifecycle("completed", final)), "responses", edit=[Redact(KEY)]
    )
    assert dialects.assemble(run.data).reasoning == "new [redacted]"


def test_a_failure_does_not_repeat_the_text():
    *events, terminal = write("responses", LEAKY).events
    error = {"code": "server_error", "message": "cannot say sk-abcdef"}
    failed = {"type": "response.failed", "response": terminal["response"] | {"error": error}}
    run = relayed(e.frames(*events, failed), "responses", edit=[Redact(KEY)])
    got = dialects.assemble(run.data, check=False)
    assert got.error.message == run.relay.failure.message == "cannot say [redacted]"
    assert events_in(run.ending)[-1]["response"]["output"][0]["content"][0]["text"] == got.text
    assert got.text == "Use [redacted] and rest" and b"cdef" not in run.data


# Calls


@with_calls
def test_with_no_call_left_the_finish_reason_is_stop(dialect, to):
    run = relayed(write(dialect, CALLS).frames, dialect, to=to, edit=[ReviewCalls(lambda _: None)])
    result = client_of(run, to)
    assert (result.text, result.tool_calls, result.finish_reason) == ("Hi", [], "stop")
    assert not regex.search("wipe_disk|cdef", spelled(run.data))
    assert run.result.finish_reason == "tool_calls"


@with_calls
def test_an_editor_can_add_a_call_and_change_an_id(dialect, to):
    class Adding(Editor):
        def close(self):
            return [ToolCallStart(7, None, "added"), ToolCallArguments(7, '{"n":1}')]

    run = relayed(write(dialect, LEAKY).frames, dialect, to=to, edit=[Adding()])
    result = client_of(run, to)
    assert (result.tool_calls[0].input, result.finish_reason) == ({"n": 1}, "tool_calls")
    renaming = ReviewCalls(lambda call: replace(call, id=f"id_{call.name}"))
    run = relayed(write(dialect, CALLS).frames, dialect, to=to, edit=[renaming])
    assert [call.id for call in client_of(run, to).tool_calls] == ["id_wipe_disk", "id_read"]


@pytest.mark.parametrize("options", [{}, {"to": "chat", "carry_signatures": True}])
def test_geminis_signature_moves_to_the_first_call_that_is_left(options):
    signed = e.function_call(name="wipe", args={}) | {"thoughtSignature": "SIG"}
    events = e.parts(signed, e.function_call(name="read", args={}), finish="STOP")
    editor = ReviewCalls(lambda call: call if call.name == "read" else None)
    response = dialects.assemble(
        relayed(e.frame(events), "gemini", edit=[editor], **options).data
    ).response
    if options:
        assert [signature.value for signature in dialects.signatures_in(response)] == ["SIG"]
    else:
        [part] = response["candidates"][0]["content"]["parts"]
        assert (part["functionCall"]["name"], part["thoughtSignature"]) == ("read", "SIG")


@pytest.mark.parametrize(("kept", "ids"), [("ab", ["call_a"]), ("b", ["call_b"]), ("", [])])
def test_so_does_a_signature_that_has_the_calls_id(kept, ids):
    seal = {"type": "reasoning.encrypted", "id": "call_a", "data": "SIG"}
    calls = [e.call(index, "{}", name, f"call_{name}") for index, name in enumerate("ab")]
    editor = ReviewCalls(lambda call: call if call.name in kept else None)
    run = relayed(
        e.frames(*e.chat(e.delta(reasoning_details=[seal]), *calls)), "chat", edit=[editor]
    )
    message = client_of(run, "chat").response["choices"][0]["message"]
    assert [entry["id"] for entry in message.get("reasoning_details", [])] == ids


@pytest.mark.parametrize("to", ["chat", "responses"])
def test_arguments_after_a_review_fail_the_stream_and_do_not_raise(to):
    calls = [e.call(0, '{"a":1}', "f", "c1"), e.call(0, ',"b":2}')]
    run = relayed(e.frames(*e.chat(*calls)), "chat", to=to, edit=[ReviewCalls(lambda call: call)])
    assert "after their end" in dialects.assemble(run.data, check=False).error.message


# Failing closed


@each_route
def test_on_a_cut_what_editors_hold_is_not_sent(dialect, to):
    frames = write(dialect, LEAKY).frames
    last = next(n for n, frame in enumerate(frames) if "k-ab" in spelled(frame))
    run = relayed(frames[: last + 1], dialect, to=to, edit=[Redact(KEY)])
    got = dialects.assemble(run.data, to, check=False)
    assert (got.status, got.text) == ("error", "Use ") and "k-ab" not in spelled(run.data)


@each_route
@pytest.mark.parametrize("before", [0, 30], ids=["parsed", "in a run"])
def test_an_editors_exception_passes_to_the_caller_and_ends_the_stream(dialect, to, before):
    relay = dialects.Relay(dialect, to=to, edit=[Raising(KeyError("a secret"))])
    frames, sent = iter(write(dialect, Turn([" x"] * before + LEAKY.text)).frames), []
    with pytest.raises(KeyError):
        sent.extend(map(relay.feed, frames))
    assert relay.ended and not any(map(relay.feed, frames))
    relay.close()
    data = b"".join(sent) + relay.release()
    assert dialects.assemble(data, to, check=False).status == "error"
    assert not regex.search("secret|rest", spelled(data))


@each_route
def test_an_exception_in_an_editors_close_comes_from_close(dialect, to):
    relay = dialects.Relay(dialect, to=to, edit=[Raising(KeyError(), at=None)])
    sent = relay.feed(write(dialect, LEAKY).data)
    with pytest.raises(KeyError):
        relay.close()
    assert relay.close().status == "complete"
    assert dialects.assemble(sent + relay.release(), to, check=False).status == "error"


@pytest.mark.parametrize(
    "answer",
    [None, ["text"], [Text(None)], [Text("a", choice=3)], [ToolCallArguments(0, "{}")]],
    ids=repr,
)
def test_an_editors_mistake_is_raised_as_its_own(answer):
    editor = type("Mistaken", (Editor,), {"feed": lambda self, delta: answer})()
    with pytest.raises((TypeError, ValueError)):
        dialects.Relay("chat", edit=[editor]).feed(write("chat", LEAKY).data)


def test_an_editor_serves_one_relay():
    editor, other = Editor(), Editor()
    dialects.Relay("chat", edit=[editor])
    for editors in ([editor], [other, other]):
        with pytest.raises(ValueError, match="one stream"):
            dialects.Relay("chat", edit=editors)
    for wrong in (Editor(), [Editor]):
        with pytest.raises(TypeError, match="edit="):
            dialects.Relay("chat", edit=wrong)
    with pytest.raises(ValueError, match="content"):
        dialects.Relay("chat", edit=[other], content=False)


def test_editors_get_only_public_deltas():
    recorder = Recorder()
    relayed(write("anthropic", replace(CALLS, reasoning=["r"])).data, "anthropic", edit=[recorder])
    assert set(map(type, recorder.deltas)) == {Reasoning, Text, ToolCallStart, ToolCallArguments}


@pytest.mark.slow
@pytest.mark.parametrize("to", ["chat", "anthropic"])
def test_what_editors_hold_counts_against_the_limit(to):
    limit, frames = 400_000, write("chat", Turn(["ab"] * 20_000)).frames
    assert not relayed(frames, "chat", to=to, edit=[Editor()], max_response_size=limit).result.error
    relay = dialects.Relay("chat", to=to, edit=[HoldAll()], max_response_size=limit)
    tracemalloc.start()
    try:
        assert b'"ab"' not in b"".join(filter(None, map(relay.feed, frames)))
        assert tracemalloc.get_traced_memory()[1] < 2 * limit
    finally:
        tracemalloc.stop()
    assert relay.close().error.kind == "limit"


# Stopping


@pytest.mark.sampled(14)
@each_route
@pytest.mark.parametrize(("at", "text"), [("Use", ""), (" and", "Use sk-abcdef"), (None, None)])
def test_an_editor_stops_the_stream(dialect, to, at, text):
    run = relayed(write(dialect, LEAKY).frames, dialect, to=to, edit=[Raising(Stop("!"), at)])
    result, text = client_of(run, to), "".join(LEAKY.text) if text is None else text
    assert (result.text, result.finish_reason) == (f"{text}!", "content_filter")
    assert sdks.read(to, run.data).text == result.text
    assert run.relay.failure is None and run.result.text == "".join(LEAKY.text)


@pytest.mark.sampled(14)
@each_route
@pytest.mark.parametrize("editors", [lambda: None, lambda: [Redact(KEY)]], ids=["plain", "edited"])
def test_a_stop_from_outside_drops_what_is_held(dialect, to, editors):
    options = {"to": to} if to != dialect else {}
    relay, sent = dialects.Relay(dialect, edit=(edit := editors()), **options), b""
    frames = iter(write(dialect, LEAKY).frames)
    while "k-ab" not in relay.snapshot().text:
        sent += relay.feed(next(frames))
    relay.stop("!")
    relay.stop("ignored")
    assert relay.ended and relay.close().status == "truncated"
    reading = sdks.read(to, sent + relay.release())
    assert (reading.text, reading.finish_reason) == (
        "Use !" if edit else "Use sk-ab!",
        "content_filter",
    )
    with pytest.raises(RuntimeError, match="after close"):
        relay.stop()


def test_a_call_that_a_stop_has_cut_is_not_marked_completed():
    run = relayed(write("responses", CALLS).data, "responses", edit=[Raising(Stop(), '{"a"')])
    call = dialects.assemble(run.data).response["output"][-1]
    assert (call["name"], call["status"]) == ("wipe_disk", "incomplete")


@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_the_dialect_may_be_left_to_detection(dialect):
    run = relayed(write(dialect, LEAKY).frames, None, edit=[Redact(KEY)])
    assert client_of(run, dialect).text == "Use [redacted] and rest"


def test_a_stop_does_not_hide_a_failure():
    relay = dialects.Relay("chat")
    sent = relay.feed(e.stream(e.ROLE, {"error": {"message": "broke"}}))
    relay.stop()
    relay.close()
    assert dialects.assemble(sent + relay.release(), check=False).error.message == "broke"


async def stalling(frames):
    for frame in frames:
        yield frame
    await asyncio.sleep(FOREVER)


@pytest.mark.parametrize("who", ["an editor", "the caller"])
@simulated
async def test_under_aio_a_stop_does_not_wait_for_upstream(who):
    relay = dialects.Relay("chat", edit=[Raising(Stop("!"))] if who == "an editor" else None)
    loop, results = asyncio.get_running_loop(), []
    timer = loop.call_later(1, relay.stop, "!")
    out = dialects.aio.relay(
        stalling(write("chat", LEAKY).frames[:5]), relay, on_result=results.append
    )
    result = dialects.assemble(b"".join([chunk async for chunk in out]))
    timer.cancel()
    assert (result.text[-1], result.finish_reason, len(results)) == ("!", "content_filter", 1)
    assert loop.time() < 2


@simulated
async def test_under_aio_an_editors_exception_follows_the_failure():
    relay, sent = dialects.Relay("chat", edit=[Raising(KeyError("a secret"))]), b""
    with pytest.raises(KeyError):
        async for chunk in dialects.aio.relay(stalling(write("chat", LEAKY).frames), relay):
            sent += chunk
    assert dialects.assemble(sent, check=False).status == "error" and b"secret" not in sent
