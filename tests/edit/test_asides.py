"""Which strings editors are offered, and that the rest comes out unharmed."""

import base64
import random

import pytest

import dialects
from dialects.edit import Editor, Redact
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import events as e
from fuzz.editing import events_in
from tests.support.relaying import codes, relayed

KEY = r"sk-\w{6,}"
BYTES = random.Random(0).randbytes(3000)
BLOB = base64.b64encode(BYTES).decode()
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n\0" + BYTES).decode()


def response_of(dialect, events, *editors):
    run = relayed(e.frames(*events), dialect, edit=editors)
    return dialects.assemble(run.data, dialect).response


def in_responses(*items, **fields):
    response = write("responses", Turn(["Hi"])).response | {"output": list(items)} | fields
    return dialects.replay(response, "responses")


@pytest.mark.parametrize("key", ["id", "type", "signature", "data", "novel"])
def test_no_key_excepts_a_string_in_a_tools_own_input(key):
    block = e.start(0, "mcp_tool_use", id="s", name="f", input={key: "sk-abcdef", "sk-ghijkl": 1})
    [tool] = response_of("anthropic", e.message(block, e.stop(0)), Redact(KEY, "#"))["content"]
    assert (tool["id"], tool["input"]) == ("s", {key: "#", "#": 1})


def test_what_responses_echoes_of_the_request_is_edited():
    tools = [{"type": "mcp", "server_url": "https://x.example/?key=sk-abcdef"}]
    stream = in_responses(
        tools=tools, instructions="密钥是sk-abcdef。", metadata={"id": "sk-abcdef"}
    )
    run = relayed(stream, "responses", edit=[Redact(KEY, "#")])
    assert b"abcdef" not in run.data
    assert dialects.assemble(run.data).response["instructions"] == "密钥是#。"


def test_an_unknown_field_that_streams_is_edited_as_one_text():
    deltas = [e.delta(thinking="a sk-ab"), e.delta(content="Hi"), e.delta(thinking="cdef b")]
    [choice] = response_of("chat", e.chat(*deltas), Redact(KEY, "#"))["choices"]
    assert (choice["message"]["thinking"], choice["message"]["content"]) == ("a # b", "Hi")


REPEATS = {
    "delta": lambda text: ("chat", e.delta(content=text, token={"text": text})),
    "choice": lambda text: ("chat", e.delta(content=text, choice={"token": {"text": text}})),
    "chunk": lambda text: ("chat", e.delta(content=text) | {"token": text}),
    "candidate": lambda text: ("gemini", e.parts({"text": text}, token=text)),
    "event": lambda text: ("anthropic", e.add(0, text=text) | {"token": text}),
}


@pytest.mark.parametrize("where", REPEATS)
def test_an_unknown_field_that_repeats_each_token_does_not_spell_the_match(where):
    tokens = [" x", " y"] * 9 + [" sk-", "ab", "cd", "ef", "."]
    [dialect, *_], events = zip(*map(REPEATS[where], tokens), strict=True)
    around = {
        "chat": e.chat(*events),
        "gemini": [*events, e.parts(finish="STOP")],
        "anthropic": e.message(e.start(0), *events, e.stop(0)),
    }
    sent = relayed(e.frames(*around[dialect]), dialect, edit=[Redact(KEY, "#")]).data
    assert dialects.assemble(sent).text.endswith(" y #.")
    assert not any(b'"%b"' % token in sent for token in (b" sk-", b"ab", b"cd", b"ef"))


def test_it_does_not_wait_if_no_editor_edits_asides():
    relay = dialects.Relay("chat", edit=[Editor()])
    assert b"Hmm" in relay.feed(e.stream(e.ROLE, e.delta(thinking="Hmm")))


def test_the_code_of_a_providers_tool_is_edited_as_one_text():
    item = {"id": "i1", "type": "code_interpreter_call", "code": "k = 'sk-abcdef'"}
    pieces = [
        e.within("code_interpreter_call_code.delta", item_id="i1", delta=text)
        for text in ("k = 'sk-a", "bcdef'")
    ]
    events = [e.CREATED, e.added(0, item | {"code": ""}), *pieces, e.done(0, item)]
    run = relayed(
        e.frames(*events, e.lifecycle("completed", item)), "responses", edit=[Redact(KEY)]
    )
    result = dialects.assemble(run.data)
    assert (result.response["output"][0]["code"], result.faults) == ("k = '[redacted]'", [])
    assert b"sk-a" not in run.data


def test_reasoning_that_only_a_second_field_has_is_dropped_if_it_has_a_match():
    pieces = [{"type": "reasoning.summary", "index": 0, "summary": s} for s in ("sk-ab", "cdef")]
    deltas = [e.delta(reasoning="Hmm"), *(e.delta(reasoning_details=[each]) for each in pieces)]
    run = relayed(e.frames(*e.chat(*deltas)), "chat", edit=[Redact(KEY)])
    assert (codes(run.relay.dropped), b"sk-ab" in run.data) == (["dropped-reasoning"], False)


@pytest.mark.parametrize(
    ("dialect", "events"),
    [
        ("chat", e.chat(e.delta(images=[{"image_url": {"url": f"data:image/png;base64,{BLOB}"}}]))),
        ("chat", e.chat(e.delta(audio={"id": "a", "data": BLOB}))),
        ("chat", e.chat(e.delta(novel={"picture": PNG}))),
        ("gemini", [e.parts({"inlineData": {"mimeType": "a/b", "data": BLOB}}, finish="STOP")]),
        ("anthropic", e.message(e.start(0, "redacted_thinking", data="a-b_c" * 9), e.stop(0))),
        ("anthropic", e.message(e.start(0, "image", source={"data": BLOB}), e.stop(0))),
    ],
)
def test_media_comes_out_unharmed_whatever_the_pattern(dialect, events):
    upstream = dialects.assemble(e.stream(*events), dialect).response
    assert response_of(dialect, events, Redact(r"\w{3}")) == upstream


def test_so_does_an_image_that_responses_has_generated():
    item = {"id": "i", "type": "image_generation_call", "status": "completed", "result": BLOB}
    run = relayed(in_responses(item), "responses", edit=[Redact(r"\w{3}")])
    assert dialects.assemble(run.data).response["output"] == [item]


def test_a_document_in_plain_text_is_no_media():
    source = {"type": "text", "media_type": "text/plain", "data": "AKIA0123456789ABCDEF"}
    events = e.message(e.start(0, "document", source=source), e.stop(0))
    [block] = response_of("anthropic", events, Redact(r"AKIA\w+", "#"))["content"]
    assert block["source"] == source | {"data": "#"}


@pytest.mark.parametrize("dialect", [name for name in ALL_DIALECTS if name != "completions"])
def test_the_protocol_survives_a_pattern_that_matches_anything(dialect):
    stream = write(dialect, Turn(["Hi"], ["Hm"], [("f", ["{}"])]))
    run = relayed(stream.frames, dialect, edit=[Redact(r"\w+", "#")])
    got, came = dialects.assemble(run.data, dialect), run.result
    assert (got.text, got.reasoning, got.faults) == ("#", "#", [])
    assert (got.id, got.model, got.tool_calls) == (came.id, came.model, came.tool_calls)
    assert (got.finish_reason, got.usage) == (came.finish_reason, came.usage)


def test_the_text_of_a_comment_is_not_passed_on():
    run = relayed([b": sk-abcdef\n\n", *e.frames(*e.chat())], "chat", edit=[Editor()])
    assert run.data.startswith(b": keepalive\n") and b"sk-" not in run.data


def test_blocks_whose_text_interleaves_fail_under_a_policy():
    pieces = [e.add(0, text="sk-ab"), e.add(1, text=" x"), e.add(0, text="cdef")]
    frames = e.frames(*e.message(e.start(0), e.start(1), *pieces, e.stop(0), e.stop(1)))
    run = relayed(frames, "anthropic", edit=[Redact(KEY)])
    assert "interleaved" in run.relay.failure.message and b"cdef" not in run.data
    assert relayed(frames, "anthropic", edit=[Editor()]).relay.failure is None


@pytest.mark.parametrize("editor", [Editor, lambda: Redact(KEY)])
def test_a_deltas_own_marks_stay_on_its_text(editor):
    def marked(index, replayed, **delta):
        return e.add(index, **delta) | {"replayed": replayed}

    text = [marked(0, True, text="One, "), marked(0, False, text="two.")]
    call = [marked(1, True, partial_json='{"a"'), marked(1, False, partial_json=":1}")]
    start = e.start(1, "tool_use", id="t", name="f", input={})
    frames = e.frames(*e.message(e.start(0), *text, e.stop(0), start, *call, e.stop(1)))
    sent = relayed(frames, "anthropic", edit=[editor()]).data
    deltas = [event for event in events_in(sent) if event["type"] == "content_block_delta"]
    assert deltas == [*text, *call]
