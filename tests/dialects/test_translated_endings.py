"""Whatever the target, a finish keeps its meaning, a loss is listed, and memory is bounded."""

import itertools

import pytest

import dialects
from dialects.testing.turns import ALL_DIALECTS, Style, Turn, write
from fuzz import events as e
from fuzz import fast_path
from tests.support.floods import MIB, flooded
from tests.support.relaying import codes, lost_content, relayed

each_target = pytest.mark.parametrize("target", ALL_DIALECTS)
TEXT = [e.start(0), e.add(0, text="a"), e.stop(0)]


def responses(*items, ending="completed", **fields):
    events = [
        event for n, item in enumerate(items) for event in (e.added(n, item), e.done(n, item))
    ]
    return [e.CREATED, *events, e.lifecycle(ending, *items, **fields)]


def ending_with(source, reason):
    match source:
        case "chat":
            return e.chat(e.delta(content="a"), finish=reason)
        case "responses":
            return responses(
                e.said("a"), ending="incomplete", incomplete_details={"reason": reason}
            )
        case "anthropic":
            return e.message(*TEXT, reason=reason)
        case "gemini":
            return [e.parts({"text": "a"}, finish=reason)]


def each_reason(**by_source):
    pairs = [(source, reason) for source, text in by_source.items() for reason in text.split()]
    return pytest.mark.parametrize(("source", "reason"), pairs)


def translated(events, target, **options):
    """Upstream's dialect is detected, so that even its own goes through the writer."""
    out = relayed(e.frames(*events), None, to=target, **options)
    return out, dialects.assemble(out.data, target, check=False)


@each_target
@each_reason(
    chat="length",
    responses="max_output_tokens max_messages reasoning_deadline_exceeded",
    anthropic="max_tokens model_context_window_exceeded",
    gemini="MAX_TOKENS",
)
def test_a_limit(source, reason, target):
    out, seen = translated(ending_with(source, reason), target)
    assert (out.result.finish_reason, seen.finish_reason, seen.text) == ("length", "length", "a")


@each_target
@each_reason(
    chat="content_filter",
    responses="content_filter",
    anthropic="refusal",
    gemini="""SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR IMAGE_SAFETY LANGUAGE
        IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION ESCALATION PUP_LIMITED_DISABLED""",
)
def test_a_filter(source, reason, target):
    out, seen = translated(ending_with(source, reason), target)
    assert out.result.finish_reason == seen.finish_reason == "content_filter"


@each_target
@pytest.mark.parametrize(
    "events",
    [
        *(ending_with("chat", reason) for reason in ("error", "abort", "network_error")),
        ending_with("chat", "insufficient_system_resource"),
        responses(e.said("a"), ending="failed"),
        responses(e.said("a"), status="cancelled"),
    ],
)
def test_an_interruption(events, target):
    out, seen = translated(events, target)
    assert (out.result.status, seen.status, seen.text) == ("error", "error", "a")


@each_target
@each_reason(
    anthropic="schema_enforcement_failed",
    gemini="""MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS
        MISSING_THOUGHT_SIGNATURE""",
)
def test_unusable_output(source, reason, target):
    out, seen = translated(ending_with(source, reason), target)
    assert (out.result.status, out.result.finish_reason) == ("complete", "other")
    if target in ("chat", "responses", "completions"):
        assert seen.status == "error"
    else:
        assert (seen.finish_reason, lost_content(out)) == ("other", [])


@each_target
@each_reason(
    responses="steered", anthropic="pause_turn compaction server_timeout", gemini="CONTINUATION"
)
def test_a_turn_to_be_resumed(source, reason, target):
    out, seen = translated(ending_with(source, reason), target)
    assert (seen.status, lost_content(out)) == ("complete", ["dropped-finish-reason"])
    if target in ("anthropic", "bedrock-invoke"):
        assert seen.response["stop_reason"] == "pause_turn"


@each_target
@each_reason(chat="novel", responses="novel", anthropic="novel", gemini="NOVEL OTHER NO_IMAGE")
def test_any_other_reason(source, reason, target):
    out, seen = translated(ending_with(source, reason), target)
    assert (out.result.finish_reason, seen.status) == ("other", "complete")
    assert lost_content(out) == ["dropped-finish-reason"]


def only_at_the_end(item, **fields):
    return [*responses(item)[:-1], e.lifecycle("completed", item | fields)]


THOUGHT = {"id": "rs", "type": "reasoning", "summary": []}
VLLM_STOP = e.STOP | {"choices": [e.STOP["choices"][0] | {"stop_reason": "END"}]}


def test_encrypted_reasoning_that_only_the_terminal_event_has_is_carried():
    events = only_at_the_end(THOUGHT, encrypted_content="c2ln")
    seen = translated(events, "anthropic", carry_signatures=True)[1]
    assert [found.value for found in dialects.signatures_in(seen.response)] == ["c2ln"]


TOOLSET = e.start(0, "tool_use", id="t", name="f", input={}, toolset_name="files")
MATCHED = e.message_delta("stop_sequence")
MATCHED["delta"]["stop_sequence"] = "END"


@each_target
@pytest.mark.parametrize(
    ("code", "events"),
    [
        ("namespace", responses(e.called("{}") | {"namespace": "files"})),
        ("namespace", only_at_the_end(e.called("{}"), namespace="files")),
        ("signature", only_at_the_end(THOUGHT, encrypted_content="c2ln")),
        ("stop-sequence", [e.ROLE, VLLM_STOP, e.DONE]),
        ("namespace", e.message(TOOLSET, e.stop(0), reason="tool_use")),
        ("stop-sequence", [e.MESSAGE_START, *TEXT, MATCHED, e.MESSAGE_STOP]),
        ("cost", [e.ROLE, e.STOP, e.chunk([], usage=e.COUNTS | {"cost": 0.01}), e.DONE]),
        ("cost", responses(usage={"input_tokens": 1, "output_tokens": 1, "cost": 0.01})),
        ("cost", [e.MESSAGE_START, e.message_delta(output_tokens=1, cost=0.01), e.MESSAGE_STOP]),
        ("item", responses({"id": "s", "type": "shell_call", "call_id": "c", "action": {}})),
    ],
)
def test_a_loss_is_listed(code, events, target):
    out, seen = translated(events, target)
    assert seen.status == "complete"
    assert f"dropped-{code}" in lost_content(out)


@pytest.mark.parametrize(
    ("target", "details"),
    [
        ("gemini", {"prompt_tokens_details": {"cache_write_tokens": 1}}),
        ("bedrock", {"completion_tokens_details": {"reasoning_tokens": 1}}),
    ],
)
def test_a_count_that_has_no_place_is_listed(target, details):
    out, _ = translated([e.ROLE, e.STOP, e.chunk([], usage=e.COUNTS | details), e.DONE], target)
    assert codes(out.relay.dropped) == ["dropped-usage"]


@pytest.mark.parametrize("target", sorted({*ALL_DIALECTS} - {"bedrock"}))
def test_bedrock_names_no_model_and_has_no_id_so_they_are_made_up(target):
    data = relayed(write("bedrock", Turn(["a"])).frames, "bedrock", to=target).data
    seen = dialects.assemble(data)
    assert seen.id and seen.model == "unknown"


@each_target
@pytest.mark.parametrize("escaped", [False, True])
def test_the_fast_path_writes_what_the_plain_path_writes(target, escaped):
    words = [*'a \n\t\b\f\r\0"\\/\x7f\x85\xe9\u2028\u2029\U0001f600', "b c", "\\u", "x/y"] * 3
    pieces = ['{"a":"', *"abcdefghijklmnop", '"}']
    frames = write("chat", Turn(words, words, [("f", pieces)]), Style(escaped=escaped)).frames
    frames = [frame.replace(b"x/y", rb"x\/y") for frame in frames]
    out = relayed(frames, "chat", to=target)
    assert dialects.assemble(out.data, target).text == "".join(words)
    with fast_path.off():
        assert relayed(frames, "chat", to=target).early == out.early


@pytest.mark.parametrize("target", ["chat", "gemini", "completions"])
def test_a_models_name_is_not_taken_for_the_place_of_the_text(target):
    frames = write("anthropic", Turn([*"abcdefghijklmnop"])).frames
    seen = dialects.assemble(relayed(frames, "anthropic", to=target, model="<text>").data)
    assert (seen.text, seen.model) == ("abcdefghijklmnop", "<text>")


WORD = "w" * 200
OPEN_CALL = e.call(0, '{"a', "f", "c")
FLOODS = {
    "calls": ([], lambda n: e.call(n, "{}", "f", f"c{n}")),
    "choices": ([], lambda n: e.delta(n, content="a")),
    "blocks": ([], lambda n: e.delta(reasoning="a", content="b")),
    "blocks behind a call": ([OPEN_CALL], lambda n: e.delta(reasoning="a", content="b")),
    "white space": ([], lambda n: e.delta(content=" " * 200)),
    "signatures behind a call": (
        [OPEN_CALL],
        lambda n: e.delta(extra_content={"google": {"thought_signature": f"{WORD}{n}"}}),
    ),
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("target", ["responses", "anthropic", "gemini"])
@pytest.mark.parametrize("name", FLOODS)
def test_what_a_writer_holds_counts_against_the_limit(name, target):
    opening, make = FLOODS[name]
    events = itertools.chain([e.ROLE, *opening], map(make, range(6000)))
    result, peak = flooded("chat", events, {"to": target, "carry_signatures": True})
    assert peak < 10 * MIB
    if name.endswith("behind a call") and target != "gemini":
        assert result.error.kind == "limit"


@pytest.mark.parametrize(
    ("usage", "options", "listing"),
    [
        (None, {}, "anthropic bedrock bedrock-invoke"),
        (None, {"drop_usage": True}, "anthropic bedrock bedrock-invoke"),
        ({"prompt_tokens": 3}, {}, "anthropic bedrock bedrock-invoke responses gemini completions"),
        ({"completion_tokens": 3}, {"input_tokens": 5}, "responses gemini completions"),
        ({"prompt_tokens": 3, "completion_tokens": 0}, {}, ""),
    ],
)
@each_target
def test_an_unknown_count_that_is_told_as_zero_is_listed(target, usage, options, listing):
    counts = [e.chunk([], usage=usage)] if usage else []
    out = relayed(e.frames(e.ROLE, e.STOP, *counts, e.DONE), "chat", to=target, **options)
    assert codes(out.relay.dropped) == ["dropped-usage"] * (target in listing.split())
