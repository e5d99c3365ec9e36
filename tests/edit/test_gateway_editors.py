"""`Moderate`, `TaggedCalls`, a `decide` that answers in text, and editors on a whole response."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects import Reasoning, Relay, Text, ToolCall, ToolCallArguments, ToolCallStart
from dialects.edit import Moderate, Redact, ReviewCalls, Stop, TaggedCalls
from dialects.testing import turns


def through(editor, deltas):
    return [out for delta in deltas for out in editor.feed(delta)] + list(editor.close())


def relayed(dialect, turn, *editors, to=None):
    relay = Relay(dialect, to=to, edit=editors)
    sent = [*map(relay.feed, turns.write(dialect, turn).frames)]
    relay.close()
    return dialects.assemble([*sent, relay.release()], to or dialect)


def test_moderate_checks_all_the_text_so_far_before_any_of_it_goes():
    checked, sent = [], ""
    editor = Moderate(checked.append, every=4)
    for token in ("ab", "cd", "efg", "hi", "j"):
        sent += "".join(delta.text for delta in editor.feed(Text(token)))
        assert sent == "".join(checked[-1:])
    assert list(editor.close()) == [Text("j")] and checked == ["abcd", "abcdefghi", "abcdefghij"]


def test_moderate_keeps_the_order_and_checks_reasoning_and_each_choice_apart():
    checked, start = [], ToolCallStart(0, "id", "f")
    deltas = [Reasoning("hm"), Text("a"), Text("b", choice=1), start, Text("c")]
    assert through(Moderate(checked.append), deltas) == [*deltas[:2], start, deltas[4], deltas[2]]
    assert checked == ["hm", "a", "ac", "b"]


@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@pytest.mark.parametrize("tail", [[], [" more"] * 9], ids=["at the end", "midway"])
def test_moderate_stops_with_its_text(dialect, tail):
    editor = Moderate(lambda text: " No." if "bad" in text else None, every=8)
    result = relayed(dialect, turns.Turn(["fine ", "words", " b", "ad", *tail]), editor)
    assert (result.text, result.finish_reason) == ("fine words No.", "content_filter")


def test_moderate_takes_no_boolean_for_a_verdict():
    with pytest.raises(TypeError, match="None or a text, not bool"):
        through(Moderate(lambda text: False), [Text("a")])
    with pytest.raises(Stop):
        through(Moderate(lambda text: ""), [Text("a")])
    with pytest.raises(ValueError, match="every"):
        Moderate(print, every=0)


@pytest.mark.parametrize("to", [None, *turns.DIALECTS])
@pytest.mark.parametrize("dialect", turns.DIALECTS)
@pytest.mark.parametrize("others", [[], [("ls", ["{}"])]])
def test_a_text_from_decide_is_said_in_the_calls_place(dialect, to, others):
    turn = turns.Turn(["So. "], calls=[("rm", ['{"p":', "1}"]), *others])
    review = ReviewCalls(lambda call: Text("Not allowed.") if call.name == "rm" else call)
    result = relayed(dialect, turn, review, to=to)
    assert result.text == "So. Not allowed." and not result.faults
    assert [call.name for call in result.tool_calls] == [name for name, _ in others]
    assert result.finish_reason == ("tool_calls" if others else "stop")


def test_a_call_of_another_kind_keeps_its_kind_its_name_and_an_object():
    start = ToolCallStart(0, "id", "shell_call")
    start.kind, start.namespace = "shell_call", "box"
    deltas = [start, ToolCallArguments(0, '{"a":1}')]
    anew = ReviewCalls(lambda call: ToolCall(call.id, call.name, '{"a":2}', None))
    assert through(anew, deltas) == [start, ToolCallArguments(0, '{"a":2}')]
    for change in ({"name": "ls"}, {"arguments": "[]"}):
        with pytest.raises(ValueError, match="shell_call must keep"):
            through(ReviewCalls(lambda call: replace(call, **change)), deltas)  # noqa: B023


@pytest.mark.parametrize("to", turns.DIALECTS)
@pytest.mark.parametrize("dialect", turns.DIALECTS)
def test_a_whole_response_takes_the_same_editors(dialect, to):
    response = turns.write(dialect, turns.Turn(["a key"], calls=[("rm", ["{}"])])).response
    before = json.dumps(response)

    def edited(*editors):
        body = json.dumps(dialects.translate(response, dialect, to=to, edit=editors))
        result = dialects.assemble(body.encode(), to)
        return result.text, result.tool_calls, result.finish_reason

    assert edited(Redact("key"), ReviewCalls(lambda call: None)) == ("a [redacted]", [], "stop")
    assert edited(Moderate(lambda text: "No.")) == ("No.", [], "content_filter")
    with pytest.raises(ZeroDivisionError):
        edited(ReviewCalls(lambda call: 1 / 0))
    assert json.dumps(response) == before


PROPERTIES = {
    "s": {"type": "string"},
    "n": {"type": "integer"},
    "b": {"type": "BOOLEAN"},
    "o": {"$ref": "#/$defs/box"},
    "maybe": {"anyOf": [{"type": "number"}, {"type": "null"}]},
    "level": {"enum": [1, 2]},
    "loop": {"$ref": "#/properties/loop"},
}
TOOLS = {"f": {"properties": PROPERTIES, "$defs": {"box": {"type": "object"}}}, "g": {}}
G = '<tool_call>\n{"name": "g", "arguments": {}}\n</tool_call>'


def qwen(name="f", **values):
    inside = "".join(f"<parameter={key}>\n{text}\n</parameter>\n" for key, text in values.items())
    return f"<tool_call>\n<function={name}>\n{inside}</function>\n</tool_call>"


def hermes(name="f", **values):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': values})}\n</tool_call>"


def read(pieces):
    found = []
    for delta in through(TaggedCalls(TOOLS), map(Text, pieces)):
        if isinstance(delta, ToolCallStart):
            found.append(delta.name)
        elif isinstance(delta, ToolCallArguments):
            found[-1] = (found[-1], json.loads(delta.text))
        elif found and type(found[-1]) is str:
            found[-1] += delta.text
        else:
            found.append(delta.text)
    return found


CALLS = [
    (f"Sure.\n{G}\n{G}\n", ["Sure.\n", ("g", {}), ("g", {})]),
    (f"\n\n{G}\nDone <b>.", [("g", {}), "\nDone <b>."]),
    (f"Use <tool_call> so: {G}", ["Use <tool_call> so: ", ("g", {})]),
    (hermes(s=G), [("f", {"s": G})]),
    ('<tool_call>{"arguments": "{\\"n\\": 1}", "name": "f"}</tool_call>', [("f", {"n": 1})]),
    ('<tool_call>{"name": "f", "arguments": {"s": "a\nb"}}</tool_call>', [("f", {"s": "a\nb"})]),
    ('<tool_call>\n{"name": "g"}\n{"name": "f"}\n</tool_call>', [("g", {}), ("f", {})]),
    (G.removesuffix("</tool_call>"), [("g", {})]),
    (G[:-4], [("g", {})]),
    (G.replace("}}", "}") + G, [G.replace("}}", "}"), ("g", {})]),
    (qwen("g"), [("g", {})]),
    (qwen(s="12", n="12", b="True"), [("f", {"s": "12", "n": 12, "b": True})]),
    (qwen(o='{"a":[1]}', maybe="None"), [("f", {"o": {"a": [1]}, "maybe": None})]),
    (qwen(level="2", loop="1"), [("f", {"level": 2, "loop": "1"})]),
    (qwen(s="null", n="many", x="1"), [("f", {"s": "null", "n": "many", "x": "1"})]),
    (qwen(s="\n  a < b\n"), [("f", {"s": "\n  a < b\n"})]),
    (qwen(s="a </parameter> </tool_call> b"), [("f", {"s": "a </parameter> </tool_call> b"})]),
    (qwen(s=qwen(n="1"), n="2"), [("f", {"s": qwen(n="1"), "n": 2})]),
    (qwen(s="a", n="1").replace("</parameter>\n", ""), [("f", {"s": "a", "n": 1})]),
    (qwen(n="1").replace("\n", ""), [("f", {"n": 1})]),
    (qwen(n="1").removesuffix("\n</tool_call>"), [("f", {"n": 1})]),
    ("So:" + qwen(n="1").removeprefix("<tool_call>"), ["So:\n", ("f", {"n": 1})]),
]  # fmt: skip
TEXTS = [
    *("  ", "a <tool", "<tool_call></tool_call>", "<tool_call>[1]</tool_call>", "<function=g> is"),
    *(hermes("other", s=G), qwen("other", s=G), "<function=g>\n</function>"),
    '<tool_call>{"name": "f", "args": {"n": 1}}</tool_call>',
    '<tool_call>{"name": "f", "arguments": [1]}</tool_call>',
    '<tool_call>{"name": "f", "arguments": {"n": 1e999}}</tool_call>',
    '<tool_call>{"name": "g"} is how</tool_call>',
    qwen(s="a", x="b").replace("=x", "=s"),
]


@pytest.mark.parametrize(("text", "expected"), [*CALLS, *((text, [text]) for text in TEXTS)])
def test_tagged_calls_are_read_alike_however_they_are_cut(text, expected):
    assert read([text]) == read(text) == expected


@pytest.mark.parametrize(("text", "end"), [(hermes(s="a}", n=12), "}"), (qwen(n="12"), "ion>")])
def test_a_call_that_is_cut_off_stays_text(text, end):
    for cut in range(1, text.rindex(end) + len(end)):
        assert read(text[:cut]) == [text[:cut]]


PARTS = [G, "<tool_call>", "</tool_call>", "<function=f>", "</function>", "<parameter=s>"]
PARTS += ["</parameter>", '{"name":"g"}', '{"', "\n", "<", "x", "y" * 300]


@given(st.lists(st.sampled_from(PARTS)).map("".join), st.integers(1, 40))
def test_any_text_is_read_alike_in_pieces_and_is_unchanged_without_a_call(text, size):
    found = read([text])
    assert read(text[at : at + size] for at in range(0, len(text), size)) == found
    assert any(type(each) is tuple for each in found) or "".join(found) == text


def test_text_and_a_long_call_go_out_with_the_token_that_ends_them():
    editor = TaggedCalls(TOOLS)
    assert list(editor.feed(Text("a < b"))) == [Text("a < b")]
    *start, last = hermes(s="x" * 3000)
    assert not [out for token in start for out in editor.feed(Text(token))]
    assert len(list(editor.feed(Text(last)))) == 2


@pytest.mark.parametrize("to", [None, "anthropic"])
@pytest.mark.parametrize("dialect", turns.DIALECTS)
def test_tagged_calls_reach_the_client_through_a_review_and_beside_real_ones(dialect, to):
    turn = turns.Turn(["Hi.", *qwen(n="1"), G], calls=[("real", ["{", "}"])])
    review = ReviewCalls(lambda call: None if call.name == "g" else call)
    result = relayed(dialect, turn, TaggedCalls(TOOLS), review, to=to)
    calls = [(call.name, call.input) for call in result.tool_calls]
    assert (result.text, calls, result.faults) == ("Hi.", [("f", {"n": 1}), ("real", {})], [])
    alone = relayed(dialect, turns.Turn([G]), TaggedCalls(TOOLS), to=to)
    assert (alone.text, alone.finish_reason) == ("", "tool_calls") and alone.tool_calls[0].id
