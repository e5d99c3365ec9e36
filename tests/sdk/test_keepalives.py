"""A keepalive between any two outputs changes nothing that an SDK reads."""

import pytest

import dialects
import sse
from dialects.testing import turns
from fuzz import reference
from tests.sdk import corpus, relaying
from tests.support import sdks

TURN = turns.Turn(list("Low tide at six, " * 3), ["Hm"], [("tides", ['{"port":', '"Hull"}'])])


def with_keepalives(relay, chunks):
    sent = [relay.keepalive()]
    for chunk in chunks:
        sent += relay.feed(chunk), relay.keepalive()
    relay.close()
    assert all(sent[::2])
    return [*sent, relay.keepalive(), relay.keepalive(), relay.release(), relay.keepalive()]


def outcome(dialect, sent):
    try:
        reading = sdks.read(dialect, sent)
    except Exception as error:  # a plain relay may pass on what the SDK trips over
        return type(error)
    calls = [call[1:] for call in reading.calls]  # ids may be made up afresh
    return reading.text, reading.reasoning, calls, reading.finish_reason, reading.usage


@pytest.mark.sampled(7)
@pytest.mark.parametrize("route", relaying.ROUTES, ids=relaying.name_of)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("size", [None, 61], ids=["frames", "pieces"])
def test_a_well_formed_stream(route, line_end, size):
    source, target, options = route
    stream = turns.write(source, TURN, turns.Style(line_end=line_end, comments=True))
    chunks = reference.pieces(stream.data, size) if size else stream.frames
    sent = with_keepalives(dialects.Relay(source, **options), chunks)
    without = relaying.sent_by(dialects.Relay(source, **options), chunks)
    assert outcome(target, sent) == outcome(target, without)
    assert sdks.read(target, sent).text == "".join(TURN.text)


@pytest.mark.sampled(14)
@pytest.mark.parametrize("case", corpus.small(), ids=repr)
def test_faulty_cut_and_failed_streams(case):
    is_binary = case.dialect.startswith("bedrock")
    frames = case.chunks if is_binary else [*map(bytes, sse.split(case.data))]
    for source, target, options in relaying.ROUTES:
        if source == case.dialect and target in (source, *corpus.targets(case)):
            without = outcome(target, relaying.sent_by(dialects.Relay(source, **options), frames))
            sent = with_keepalives(dialects.Relay(source, **options), frames)
            if outcome(target, sent) != without:
                # A keepalive gives a Responses stream the opening and the steady id that it lacked.
                assert (target, options, without) == ("responses", {}, RuntimeError)
                repaired = relaying.sent_by(dialects.Relay(source, repair=True), frames)
                assert outcome(target, sent) == outcome(target, repaired)
