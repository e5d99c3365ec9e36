"""On well-formed streams, we assemble what the vendors' SDKs accumulate."""

import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing import turns
from tests.sdk import corpus, relaying
from tests.support import sdks

ACCUMULATING = ("chat", "responses", "anthropic")

_pieces = st.lists(st.text(min_size=1, max_size=8), max_size=12)
_values = st.text(max_size=8) | st.integers(-(2**53), 2**53) | st.booleans()


@st.composite
def _call(draw):
    arguments = json.dumps(draw(st.dictionaries(st.text(max_size=4), _values, max_size=3)))
    size = draw(st.integers(1, 20))
    pieces = [arguments[at : at + size] for at in range(0, len(arguments), size)]
    return draw(st.sampled_from(["weather", "read_file"])), pieces


@st.composite
def well_formed(draw, dialect):
    turn = turns.Turn(
        draw(_pieces), draw(_pieces), draw(st.lists(_call(), max_size=3)), draw(st.booleans())
    )
    habits = [habit for habit in turns.HABITS[dialect] if habit not in turns.MALFORMED]
    # google-genai before version 3 takes these for line ends.
    needs_escapes = dialect == "gemini" and re.search(
        "[\x85\u2028\u2029]", json.dumps(turns.write(dialect, turn).response, ensure_ascii=False)
    )
    style = turns.Style(
        habits=draw(st.frozensets(st.sampled_from(habits))),
        line_end=draw(st.sampled_from(["\n", "\r\n"])),
        spaced=draw(st.booleans()),
        escaped=draw(st.booleans()) or bool(needs_escapes),
        comments=draw(st.booleans()),
        seed=draw(st.integers(0, 99)),
    )
    return turns.write(dialect, turn, style)


def comparable(value):
    """The SDKs write null for what is absent, and respell Gemini's signatures as URL-safe."""
    if type(value) is list:
        return [*map(comparable, value)]
    if type(value) is not dict:
        return value
    return {
        key: base64.urlsafe_b64decode(child) if key == "thoughtSignature" else comparable(child)
        for key, child in value.items()
        if child is not None
    }


def assert_same_response(result, theirs):
    ours = result.response
    if result.dialect == "chat":
        # This accumulator garbles other providers' fields: it joins repeated labels, and keeps
        # the first chunk's value of anything outside the message, a late `service_tier` included.
        theirs = theirs | {"service_tier": theirs.get("service_tier") or ours.get("service_tier")}
        theirs["usage"] = theirs.get("usage") or ours.get("x_groq", {}).get("usage")
        ours, theirs = (sdks.declared_part("chat", response) for response in (ours, theirs))
    assert comparable(ours) == comparable(theirs)


def assert_same_from_parsed_chunks(result, data):
    assembler = dialects.Assembler()
    for event in sdks.raw_events(result.dialect, data):
        assembler.feed_dict(event)
    again = assembler.close()
    assert (again.status, again.dialect, again.faults) == ("complete", result.dialect, [])
    assert relaying.expected(again) == relaying.expected(result)
    ours, theirs = result.response, again.response
    if result.dialect == "gemini":
        # This SDK hands on only the fields that its version knows for the endpoint in use.
        ours, theirs = ([c.get("content") for c in r.get("candidates", ())] for r in (ours, theirs))
    assert comparable(ours) == comparable(theirs)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", turns.DIALECTS)
@given(data=st.data())
def test_generated_streams(dialect, data):
    stream = data.draw(well_formed(dialect))
    result, reading = dialects.assemble(stream.frames), sdks.read(dialect, stream.frames)
    assert result.faults == []
    relaying.assert_alike(reading, relaying.expected(result), dialect)
    if dialect in ACCUMULATING:
        assert_same_response(result, reading.response)
    assert sdks.type_errors(dialect, result.response) == []
    assert_same_from_parsed_chunks(result, stream.data)


def has_no_faults(case):
    return case.is_complete and not relaying.assembled(case).faults


@pytest.mark.sampled(20)
@corpus.each([case for case in corpus.recorded() if case.dialect in turns.DIALECTS], has_no_faults)
def test_recorded_streams(case):
    result = relaying.assembled(case)
    providers_own = []
    if case.dialect in ACCUMULATING:
        theirs = sdks.read(case.dialect, case.data).response
        assert_same_response(result, theirs)
        providers_own = [error["loc"] for error in sdks.type_errors(case.dialect, theirs)]
    text = case.data.decode()
    for error in sdks.type_errors(case.dialect, result.response):
        # A field or a value that the provider sent and the type does not know.
        word = {"extra_forbidden": error["loc"][-1], "literal_error": error["input"]}
        is_providers_word = error["type"] in word and f'"{word[error["type"]]}"' in text
        assert error["loc"] in providers_own or is_providers_word
    assert_same_from_parsed_chunks(result, case.data)


@corpus.each([case for case in corpus.recorded() if case.dialect not in turns.DIALECTS])
def test_recorded_streams_of_bedrock_and_completions(case):
    wanted = relaying.expected(relaying.assembled(case))
    relaying.assert_alike(sdks.read(case.dialect, case.data), wanted, case.dialect)
