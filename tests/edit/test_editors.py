"""The editors by themselves, on deltas."""

import dataclasses
import json
import re
from itertools import pairwise

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from dialects import Reasoning, Text, ToolCall, ToolCallArguments, ToolCallStart
from dialects.edit import Editor, Redact, ReviewCalls, ThinkTags


def through(editor, deltas):
    return [out for delta in deltas for out in editor.feed(delta)] + list(editor.close())


def said(deltas, kind=Text):
    return "".join(delta.text for delta in deltas if type(delta) is kind)


def call(index, name, *pieces):
    start = ToolCallStart(index, f"call_{name}", name)
    return [start, *(ToolCallArguments(index, piece) for piece in pieces)]


@st.composite
def cut(draw, texts):
    text = draw(texts)
    places = sorted(draw(st.sets(st.integers(0, len(text)))) | {0, len(text)})
    return [text[start:end] for start, end in pairwise(places)]


def test_the_base_class_changes_nothing():
    deltas = [Text("a"), *call(0, "f", "{}")]
    assert through(Editor(), deltas) == deltas


@given(
    st.sampled_from(["abc|b", r"\bab?c?\b", "a[^c]{0,2}c", "(?<=ab)c", "a+", "^a", "c$"]),
    cut(st.text("abc \n", max_size=60)),
)
def test_a_small_window_is_enough_for_small_matches(pattern, pieces):
    edited = through(Redact(pattern, "#", window=4), map(Text, pieces))
    assert said(edited) == regex.sub(pattern, "#", "".join(pieces))


def test_only_what_could_become_a_match_is_held():
    redact = Redact(r"sk-\w{4}")
    steps = [said(redact.feed(Text(piece))) for piece in ("a key", " is", " sk-", "ab", "cd", "!")]
    assert steps == ["a key", " i", "s ", "", "[redacted]", "!"]


def test_a_partial_match_that_never_ends_holds_one_window():
    redact = Redact("a+b", window=16)
    assert sum(len(said(redact.feed(Text("aaa")))) for _ in range(100)) == 300 - 16


def test_a_match_that_outgrows_the_window_does_not_let_its_tail_out():
    pieces = ["sk-", *["abcd"] * 500, *[" and so on"] * 100]
    edited = through(Redact(r"sk-\w{8,}", window=16), map(Text, pieces))
    assert said(edited) == "[redacted]" + " and so on" * 100


@pytest.mark.parametrize(
    "pattern",
    [
        re.compile("KEY", re.I | re.A),
        regex.compile(r"\L<words>", words=["key"]),
        "(?x) \\b k e y # a [ or a $ \n \\b # ]",
    ],
)
def test_a_pattern_keeps_its_flags_and_lists(pattern):
    assert said(through(Redact(pattern, lambda m: m[0].upper()), map(Text, "a key."))) == "a KEY."


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: Redact(b"a"), TypeError),
        (lambda: Redact("a", None), TypeError),
        (lambda: Redact("a", window=0), ValueError),
        (lambda: Redact(r"a\Kb"), ValueError),
        (lambda: Redact("(?r)a"), ValueError),
        (lambda: Redact("("), regex.error),
        (lambda: ThinkTags(tag="<think>"), ValueError),
        (lambda: ReviewCalls({"read"}), TypeError),
    ],
)
def test_a_mistake_shows_at_once(make, error):
    with pytest.raises(error):
        make()


def test_reasoning_and_calls_can_be_left_alone():
    deltas = [Reasoning("key"), *call(0, "f", '{"a":', '"key"}')]
    assert through(Redact("key", reasoning=False, calls=False), deltas) == deltas


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (r'{"a": ["k\u0065y\n", 1.50], "key": "\/"}', r'{"a": ["\"\n", 1.50], "\"": "\/"}'),
        (r'{"a": "\ud83d\ude00 key \\u006bey"}', r'{"a": "😀 \" \\u006bey"}'),
        (r'{"cut": "a k\u0065y', r'{"cut": "a \"'),
        ("{a: key}", '{a: "}'),
        ('echo key "key"', 'echo " """'),
    ],
)
def test_a_calls_strings_are_redacted_after_unescaping(arguments, expected):
    assert through(Redact("key", '"'), call(0, "f", *arguments)) == call(0, "f", expected)


@given(cut(st.text("ab< /t>\n", max_size=12).map("\n<t>{}</t> b <t>c</t>".format)))
def test_think_tags_under_any_cut(pieces):
    thought, _, answer = "".join(pieces).removeprefix("\n<t>").partition("</t>")
    edited = through(ThinkTags(tag="t"), map(Text, pieces))
    assert (said(edited, Reasoning), said(edited)) == (thought, answer)


@pytest.mark.parametrize(
    ("text", "opened", "thought", "answer"),
    [
        ("Use <think>a</think>", False, "", "Use <think>a</think>"),
        (" <thin", False, "", " <thin"),
        (" <thinker>", False, "", " <thinker>"),
        ("<think>cut </thi", False, "cut </thi", ""),
        (" a</think>b", True, " a", "b"),
        ("</think>b", True, "", "b"),
        ("<think>a</think>b", True, "a", "b"),
        ("<", True, "<", ""),
    ],
)
def test_think_tags(text, opened, thought, answer):
    for pieces in (text, [text]):
        edited = through(ThinkTags(opened=opened), map(Text, pieces))
        assert (said(edited, Reasoning), said(edited)) == (thought, answer)


def test_review_removes_calls_and_closes_up_the_indexes():
    deltas = [*call(0, "rm", "{", "}"), *call(1, "ls", '{"a"', ":1}"), *call(2, "pwd")]
    edited = through(ReviewCalls(lambda call: None if call.name == "rm" else call), deltas)
    assert edited == [*call(0, "ls", '{"a":1}'), *call(1, "pwd")]


def test_interleaved_calls_keep_their_order_and_text_does_not_wait():
    seen = []
    review = ReviewCalls(lambda call: seen.append(call) or call)
    early = [*call(0, "f"), *call(1, "g", "{}"), Text("hi")]
    assert [out for delta in early for out in review.feed(delta)] == [Text("hi")]
    assert list(review.feed(ToolCallArguments(0, "{}"))) == [
        *call(0, "f", "{}"),
        *call(1, "g", "{}"),
    ]
    assert seen == [ToolCall("call_f", "f", "{}", {}), ToolCall("call_g", "g", "{}", {})]


@pytest.mark.parametrize(
    "decide",
    [
        lambda call: dataclasses.replace(call, arguments='{"a": true}'),
        lambda call: dataclasses.replace(call, input={"a": True}),
        lambda call: call.input.update(a=True) or call,
    ],
)
def test_either_arguments_or_input_may_be_changed(decide):
    edited = through(ReviewCalls(decide), call(0, "f", '{"a": 1}'))
    assert json.loads(said(edited, ToolCallArguments))["a"] is True


def test_a_verdict_that_is_no_call_is_refused():
    with pytest.raises(TypeError, match="ToolCall or None"):
        through(ReviewCalls(lambda call: False), call(0, "f", "{}"))
