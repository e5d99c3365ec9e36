"""A replay in pieces says just what a whole one says, to us and to the vendors' SDKs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing import generate
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import ALL_DIALECTS, Style, Turn, write
from fuzz import cases, grammar
from fuzz.driving import same_random_ids
from tests.sdk import corpus
from tests.support import effort, sdks
from tests.support.bedrock_clients import real_clients
from tests.support.relaying import codes


def pieces_of(stream, kind):
    return [delta.text for delta in dialects.DeltaReader().feed(stream) if type(delta) is kind]


def assert_alike(response, dialect, size):
    streams = []
    for piece in (None, size):
        with same_random_ids(0):
            streams.append(dialects.replay(response, dialect, piece=piece))
    whole, cut = (dialects.assemble(stream, dialect) for stream in streams)
    grammar.check(dialect, streams[1])
    assert (cut.response, cut.reasoning) == (whole.response, whole.reasoning)
    assert codes(cut.faults) == codes(whole.faults)
    return streams


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
@given(st.data(), st.integers(1, 9))
def test_no_piece_is_longer(dialect, data, size):
    _, stream = data.draw(turn_streams(dialect, well_formed=True))
    _, cut = assert_alike(stream.response, dialect, size)
    kinds = [dialects.Text, dialects.Reasoning]
    if dialect != "gemini":
        kinds.append(dialects.ToolCallArguments)
    assert all(len(piece) <= size for kind in kinds for piece in pieces_of(cut, kind))


@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_pieces_are_counted_in_characters(dialect):
    response = write(dialect, Turn(["é🌱 東京!?"])).response
    stream = dialects.replay(response, dialect, piece=2)
    assert pieces_of(stream, dialects.Text) == ["é🌱", " 東", "京!", "?"]


@pytest.mark.sampled(7)
@corpus.each_complete
def test_an_sdk_ends_up_with_the_same(case):
    result = dialects.assemble(case.data)
    whole, cut = assert_alike(result.response, result.dialect, 3 + len(case.data) // 2000)
    assert sdks.read(result.dialect, cut) == sdks.read(result.dialect, whole)


@pytest.mark.skipif(not cases.more_recorded(), reason=cases.NO_MORE_RECORDINGS)
def test_recordings_of_bedrock_and_completions():
    for case in effort.recordings(cases.more_recorded(), 9):
        if case.is_complete:
            assert_alike(dialects.assemble(case.data).response, case.dialect, 7)


def test_bedrocks_clients_read_the_pieces():
    converse, invoke = (dialects.assemble(generate(name)) for name in ("bedrock", "bedrock-invoke"))
    with real_clients() as clients:
        heard = clients.converse_stream(dialects.replay(converse.response, "bedrock", piece=4))
        message = clients.final_message(dialects.replay(invoke.response, "bedrock-invoke", piece=4))
    texts = [e.get("contentBlockDelta", {}).get("delta", {}).get("text", "") for e in heard.events]
    assert heard.error is None and "".join(texts) == converse.text and max(map(len, texts)) == 4
    assert message.to_dict(exclude_none=True)["content"] == invoke.response["content"]


def test_mirrored_reasoning_goes_side_by_side_and_before_the_text():
    turn = Turn(["Hi"], ["Hmm."], [("f", ["{}"])])
    response = write("chat", turn, Style(frozenset({"details"}))).response
    response["choices"][0]["message"]["reasoning_details"][0]["signature"] = "c2ln"
    chunks = sdks.raw_events("chat", dialects.replay(response, "chat", piece=2))
    _, first, second, signed, text, *_ = (chunk["choices"][0]["delta"] for chunk in chunks[:-1])
    details = [delta["reasoning_details"][0] for delta in (first, second, signed)]
    assert [first["reasoning"], second["reasoning"], text["content"]] == ["Hm", "m.", "Hi"]
    assert [each.get("text") for each in details] == ["Hm", "m.", None]
    assert [each.get("signature") or None for each in details] == [None, None, "c2ln"]


def test_two_reasoning_fields_that_differ_are_not_blended():
    message = {"content": "a", "reasoning_content": "The one.", "reasoning": "The other."}
    response = {"choices": [{"message": message, "finish_reason": "stop"}]}
    assert_alike(response, "chat", 1)


def test_usage_can_be_left_out():
    response = write("chat", Turn(["abc"])).response
    result = dialects.assemble(dialects.replay(response, "chat", piece=1, include_usage=False))
    assert (result.text, result.usage) == ("abc", None)


@pytest.mark.parametrize(
    ("piece", "error"),
    [(0, ValueError), (-1, ValueError), (2.5, TypeError), ("3", TypeError), (True, TypeError)],
)
def test_a_bad_size(piece, error):
    with pytest.raises(error, match=r"piece .*character"):
        dialects.replay(write("chat", Turn(["a"])).response, "chat", piece=piece)
