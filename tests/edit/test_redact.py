"""`Redact` gives what `regex.sub` gives: for any pattern, length, cut and order, and in JSON."""

import json
import random
import re
from itertools import groupby

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects import Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart
from dialects._deltas import END_OF_CALL
from dialects.edit import Redact, _substitution
from dialects.edit._patterns import pattern as searches
from tests.support import effort, patterns

MARK = r"<\g<0>>"
KEY, KEYS = "sk-abcdefghijklmnopqrstuvwxyz123456", r"sk-\w{20,}"
PEMS = r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?-----END [A-Z ]*PRIVATE KEY-----"
JWTS = r"eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+"
EMAILS = r"\b[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}\b"
CALL = [ToolCallStart(0, "call_1", "f"), ToolCallArguments(0, "{}")]


def pem(lines):
    return (
        "-----BEGIN PRIVATE KEY-----\n" + ("A1b2" * 16 + "\n") * lines + "-----END PRIVATE KEY-----"
    )


def through(editor, deltas):
    return [out for delta in deltas for out in editor.feed(delta)] + list(editor.close())


def said(deltas, kind=Text):
    return "".join(delta.text for delta in deltas if type(delta) is kind)


def tokens(text, size=4):
    return [Text(text[at : at + size]) for at in range(0, len(text), size)]


def arguments_after(editor, arguments, kind="function"):
    call = [ToolCallStart(0, "call_1", "f", kind=kind), ToolCallArguments(0, arguments)]
    return said(through(editor, call), ToolCallArguments)


@pytest.mark.parametrize("module", [regex, re])
@pytest.mark.parametrize("all_text_is_long", [False, True])
def test_generated_patterns_give_what_sub_gives(module, all_text_is_long, monkeypatch):
    if all_text_is_long:
        monkeypatch.setattr(_substitution, "_LONG", 2)
        monkeypatch.setattr(searches, "_SHORT", 0)
    rng, count, compared = random.Random(all_text_is_long), effort.size(quick=25, full=1500), 0
    for _ in range(count):
        try:
            pattern = module.compile(patterns.pattern(rng, for_re=module is re))
            Redact(pattern)
        except (module.error, ValueError):
            continue
        compared += 1
        for _ in range(10):
            text = patterns.text(rng, "aaabbAi1  \né-²\u0301İ\x1c")
            pieces, expected = patterns.pieces(rng, text), pattern.sub(MARK, text)
            assert said(through(Redact(pattern, MARK), map(Text, pieces))) == expected, pattern
            assert Redact(pattern, MARK).edit_aside(text) == expected, pattern
    assert compared > count / 2


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (PEMS, f"a {pem(25)} b {pem(1)} c -----BEGIN PRIVATE KEY----- never ends"),
        (JWTS, f"a eyJ{'a' * 60}.eyJ{'b' * 700}.{'c' * 340} b"),
        (EMAILS, f"{'a.' * 400} me@example.com, you@b.c and {'x' * 600}@example.org"),
        (r"\b(?:\d[ -]*?){13,16}\b", "pay 4111 1111 1111 1111 or 41111111111111111111"),
        (r"(?<![A-Z0-9])AKIA[0-9A-Z]{16}(?![A-Z0-9])", f"AKIA{'A' * 16} XAKIA{'A' * 16}"),
        (r"(?i)(?<=password:\s*)\S+", f"Password:{' ' * 1200}hunter2 ok"),
        (r"(?m)^token=.*$", "token=a\nmy token=b\ntoken=c"),
        (r"^a|b$", "a" * 600 + "b\nb\n"),
        (r"""(["'])\w+\1|(\w+) \2""", """'ab' "ab' the the"""),
        (r"(?x) \d{3} (?: - \d{ 3 } ) +  # more", "id 123-456-789-012 ok"),
        (r"(?i)key|(?-i)Ab", "KEY ab Ab"),
        (r"(?V1)[[a-z]--[aeiou]]+", "strength"),
        (r"sk-(?:[A-Za-z0-9]+[-_]?){1,10}\b", "key sk-" + "abcdefgh" * 6 + " ok"),
        (r"(?:\w\w)+", "ababa"),
        ("ab|(?<=a)", "ab ac"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_usual_patterns(pattern, text, size):
    expected = regex.sub(pattern, MARK, text)
    assert said(through(Redact(pattern, MARK), tokens(text, size))) == expected != text


@pytest.mark.parametrize(
    ("pattern", "construct"),
    [
        (r"\{(?:[^{}]|(?R))*\}", "recursion"),
        (r"(a)(?1)", "recursion"),
        (r"(?:Falcon){e<=1}", "fuzzy"),
        (r"(?p)sk|sk-\w+", "POSIX"),
        (r"(?V1i)stra\xdfe", "full case folding"),
        (r"(?w)\ba", "word boundaries"),
        (r"a(*SKIP)b", "verb"),
        (r"(?|(a)|(b))", "branch reset"),
        (r"\X", "grapheme"),
        (r"\Ga", r"\\G"),
        (r"(?<=(?=a+)a)b", "lookahead"),
        (regex.compile("a(?i)b"), "past its start"),
        (regex.compile("#a(?x)b"), "past its start"),
        (re.compile(r"(a)\1", re.I), "backreference"),
    ],
)
def test_a_refusal_names_the_construct(pattern, construct):
    with pytest.raises(ValueError, match=construct):
        Redact(pattern)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("/v1/{id}", "/v1/{id}"),
        ("token={s}", "token={s}"),
        (r"[a[:digit:]]", "1 d]"),
        (r"\b\w+\b", "x² e\u0301"),
        (r"(?i)pin", "PİN p\u0131n"),
        (r"(?P<a>\s)(?a:\w)", "\x1ca é"),
    ],
)
def test_a_compiled_re_pattern_keeps_its_meaning(source, text):
    pattern = re.compile(source)
    assert said(through(Redact(pattern, MARK), map(Text, text))) == pattern.sub(MARK, text)


@pytest.mark.parametrize(
    ("pattern", "secret"),
    [(PEMS, pem(300)), (KEYS, "sk-" + "a" * 20_000), (JWTS, f"eyJa.eyJ{'b' * 9000}.{'c' * 900}")],
    ids=["pem", "key", "jwt"],
)
def test_text_after_a_long_match_goes_out_with_its_chunk(pattern, secret):
    redact = Redact(pattern, "#")
    sent = [out for token in [*tokens(secret), Text(" and,")] for out in redact.feed(token)]
    assert said(sent) == "# and,"


@pytest.mark.parametrize("between", [[], [Text("."), *CALL]], ids=["alone", "interrupted"])
@pytest.mark.parametrize("pattern", [KEYS, r"sk-(?:\w{7})*!"])
def test_held_text_is_read_a_bounded_number_of_times(pattern, between, monkeypatch):
    read, original = [], _substitution.Substitution._read
    monkeypatch.setattr(
        _substitution.Substitution,
        "_read",
        lambda self, piece: read.append(len(text := original(self, piece))) or text,
    )
    deltas = [Reasoning("sk-"), *[Reasoning("a" * 50), *between] * 1000]
    through(Redact(pattern), deltas)
    assert 50_000 < sum(read) < 30 * 50_000


def test_a_long_word_is_not_searched_from_each_of_its_letters():
    text = "a." * 100_000 + " me@example.com"  # `regex.sub` takes minutes
    expected = "a." * 100_000 + " #"
    assert said(through(Redact(EMAILS, "#"), tokens(text, 500))) == expected
    assert Redact(EMAILS, "#").edit_aside(text) == expected


@pytest.mark.slow
def test_a_search_that_only_a_stream_makes_slow_waits_for_the_end():
    redact = Redact(r"([a-z]+ ?){1,10}@", "#")  # `regex.sub` sees at once that no `@` comes
    text = "a" * 60 + "!"
    assert not redact.feed(Text(text))
    assert said(through(redact, [Text(" and more")])) == text + " and more"


@pytest.mark.slow
def test_a_search_that_runs_away_fails_the_stream():
    writer = dialects.Writer("chat", model="toy")
    relay = dialects.Relay("chat", edit=[Redact(r"(?:a|aa){1,60}$")])
    sent = relay.feed(writer.feed(Text("Hello ")))
    with pytest.raises(TimeoutError):
        relay.feed(writer.feed(Text("a" * 60 + "! and more")))
    relay.close()
    result = dialects.assemble(sent + relay.release(), check=False)
    assert (result.text, result.status) == ("Hello ", "error")


PROSE = st.builds(
    lambda kind, text, choice: kind(text, choice=choice),
    st.sampled_from([Text, Text, Reasoning, Refusal]),
    st.text("ab ", min_size=1, max_size=3),
    st.integers(0, 1),
)


@given(st.lists(PROSE), st.sampled_from(["ab+a", r"\bb+\b", "a.*?a", "b*"]))
def test_a_choices_text_is_one_text(deltas, pattern):
    deltas = [delta for delta in deltas if type(delta) is not Refusal]
    edited = through(Redact(pattern, "#"), deltas)
    for choice in (0, 1):
        came, went = ([d for d in each if d.choice == choice] for each in (deltas, edited))
        assert said(went) == (said(came) and regex.sub(pattern, "#", said(came)))


@given(st.lists(PROSE))
def test_no_match_gets_out_however_the_client_joins(deltas):
    edited = [delta for delta in through(Redact("ab+a", "#"), deltas) if delta.choice == 0]
    answer = "".join(delta.text for delta in edited if type(delta) is not Reasoning)
    for text in (answer, said(edited), said(edited, Refusal), said(edited, Reasoning)):
        assert not re.search("ab+a", text)


@given(st.lists(PROSE))
def test_without_a_match_the_order_is_kept(deltas):
    def runs(deltas):
        own = (delta for delta in deltas if delta.choice == 0)
        return [(kind, said(run, kind)) for kind, run in groupby(own, type)]

    assert runs(through(Redact("a[ab]*z"), deltas)) == runs(deltas)


def test_what_follows_held_text_waits_behind_it():
    redact = Redact(KEYS, "#")
    marked = [ToolCallStart(1, "call_2", "g"), ToolCallArguments(1, END_OF_CALL)]
    between = [Reasoning("hm"), *CALL, *marked]
    early = [out for delta in [Text("a " + KEY[:12]), *between] for out in redact.feed(delta)]
    assert early == [Text("a ")]
    late = list(redact.feed(Text(KEY[12:] + " b")))
    assert late == [Text("#"), *between, Text(" b")]
    assert late[-2].text is END_OF_CALL


@pytest.mark.parametrize(("cut", "first", "rest"), [(12, KEY[:12], "# b"), (30, "#", " b")])
def test_the_answer_never_waits_for_reasoning(cut, first, rest):
    redact = Redact(KEYS, "#")
    assert not redact.feed(Reasoning(KEY[:cut]))
    assert list(redact.feed(Text("Hi"))) == [Reasoning(first), Text("Hi")]
    assert through(redact, [Reasoning(KEY[cut:] + " b")]) == [Reasoning(rest)]


def test_a_subclass_of_text_is_text():
    class Shout(Text):
        pass

    assert said(through(Redact("key", "#"), [Shout("a k"), Shout("ey")])) == "a #"


def test_a_match_across_text_and_a_refusal_is_replaced():
    edited = through(Redact(KEYS, "#"), [Text("a " + KEY[:12]), Refusal(KEY[12:] + " b")])
    assert (said(edited), said(edited, Refusal)) == ("a #", " b")


@pytest.mark.parametrize(
    ("pattern", "arguments", "expected"),
    [
        (r"\b\d{16}\b", '{"a": [4111111111111111, 1.50]}', '{"a": ["#", 1.50]}'),
        ("23", '{"a": -1.234e5}', '{"a": "-1.#4e5"}'),
        ("true|null", '{"a": true, "b": null}', '{"a": true, "b": null}'),
        (r"password\W+\w+", '{"password": "a b", "c": 1}', '{"password": "#", "c": 1}'),
        (r"password\W+\w+", r'{"pass\u0077ord":12}', r'{"pass\u0077ord":"#"}'),
        (r"password\W+\w+", '{"password": {"a": [1]}, "b": 2}', '{"password": "#", "b": 2}'),
        (r"password\W+\w+", '{"a":"password","password":"b"}', '{"a":"password","password":"#"}'),
        (r"password\W+\w+", '{"password": "", "a": 1}', '{"password": "", "a": 1}'),
        (r"password\W+\w+", '{"password": "cu', '{"password": "#"'),
        (r'(?<="pin": ")\d+', '{"pin": "12", "n": "34"}', '{"pin": "#", "n": "34"}'),
        (r"sk-\S+", '{"a":"sk-1","b":"c"}', '{"a":"#","b":"c"}'),
        (r"^\d+$", '{"a": "12", "b": "x12"}', '{"a": "#", "b": "x12"}'),
        (r"\bn\w+", r'{"a": "\nope"}', r'{"a": "\nope"}'),
    ],
)
def test_json_in_a_call_or_an_aside(pattern, arguments, expected):
    assert arguments_after(Redact(pattern, "#"), arguments) == expected
    assert Redact(pattern, "#").edit_aside(arguments) == expected


JSON = st.recursive(
    st.text('ab1"\\\né ', max_size=5) | st.integers() | st.sampled_from([None, True, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"', max_size=3), inner),
    max_leaves=8,
)


@given(JSON, st.integers(), st.booleans())
def test_arguments_stay_valid_json_whatever_the_pattern(value, seed, escapes):
    rng, arguments = random.Random(seed), json.dumps({"a": value}, ensure_ascii=escapes)
    while True:
        try:
            redact = Redact(patterns.pattern(rng), lambda match: '"\\')
            break
        except (regex.error, ValueError):
            continue
    assert type(json.loads(arguments_after(redact, arguments, "shell_call"))) is dict


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r'a "b" c', '{x a "b" c}', "{x #}"),
        ("key", r'run("k\u0065y\n", key)', r'run("#\n", #)'),
        (r'"a": 1, "b"', '{"a": 1, "b": 2}', "{#: 2}"),
        ("[a-z#]+", 'ab "cd"', '# "#"'),
    ],
)
def test_free_text_is_matched_as_it_stands_and_inside_its_strings(pattern, text, expected):
    assert arguments_after(Redact(pattern, "#"), text, "custom") == expected


def test_an_aside_that_only_starts_like_json_is_plain_text():
    assert Redact(r"\d+ \d+", "#").edit_aside('{4111 1111} "a"') == '{#} "a"'
