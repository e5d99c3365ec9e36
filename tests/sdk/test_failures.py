"""However a stream is relayed, a cut or a failure makes the client's SDK raise."""

from itertools import accumulate

import pytest

import dialects
from dialects.testing import turns
from tests.sdk import corpus, relaying
from tests.support import sdks

TURN = turns.Turn(["Low ", "tide"], ["Hm"], [("tides", ['{"port":', '"Hull"}'])])
each_route = pytest.mark.parametrize("route", relaying.ROUTES, ids=relaying.name_of)


def assert_raises(dialect, data):
    """With the accumulator and without, since a cut stream is a quiet end to a bare loop."""
    with pytest.raises(sdks.REPORTED):
        sdks.raw_events(dialect, data)
    with pytest.raises(sdks.REPORTED) as caught:
        sdks.read(dialect, data)
    return caught.value


@corpus.each_unfinished
def test_cut_and_failed_streams(case):
    for source, target, options in relaying.ROUTES:
        if source == case.dialect:
            relay = dialects.Relay(source, **options)
            data = relaying.sent_by(relay, case.chunks)
            if options or not is_only_assemblys_trouble(relay.close()):
                assert_raises(target, data)


def is_only_assemblys_trouble(result):
    """A plain relay passes on a stream that upstream ended cleanly, whatever it holds."""
    return result.error.kind == "malformed"


@each_route
def test_a_cut_at_and_inside_every_event(route):
    source, target, options = route
    stream = turns.write(source, TURN)
    finishes = (b'"tool_calls"}]', b'"stop_reason":"tool_use"', b"response.completed", b"STOP")
    last = next(n for n, frame in enumerate(stream.frames) if any(f in frame for f in finishes))
    for end in accumulate(map(len, stream.frames[:last]), initial=0):
        for cut in (end, end + 40):
            relay = dialects.Relay(source, **options)
            assert_raises(target, relaying.sent_by(relay, [stream.data[:cut]]))


@each_route
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("after_close", [False, True])
def test_the_callers_failure_reaches_the_client(route, share, after_close):
    source, target, options = route
    frames, relay = turns.write(source, TURN).frames, dialects.Relay(source, **options)
    sent = [relay.feed(frame) for frame in frames[: int(len(frames) * share)]]
    if after_close:
        relay.close()
    relay.fail("the ledger is down")
    relay.close()
    assert "the ledger is down" in str(assert_raises(target, b"".join(sent) + relay.release()))


# What each dialect's clients choose their retries by.
CLASSES = {
    "rate_limit": ("rate_limit_exceeded", "rate_limit_exceeded", "rate_limit_error", 429),
    "overloaded": ("server_error", "server_is_overloaded", "overloaded_error", 503),
    "invalid_request": ("invalid_request_error", "invalid_prompt", "invalid_request_error", 400),
}


@each_route
@pytest.mark.parametrize("kind", CLASSES)
def test_the_class_of_upstreams_failure_is_kept(route, kind):
    source, target, options = route
    upstream = dialects.Relay(source)
    data = upstream.feed(b"".join(turns.write(source, TURN).frames[:3]))
    upstream.fail(dialects.Failure("not now", kind))
    data += relaying.sent_by(upstream, [])

    error = assert_raises(target, relaying.sent_by(dialects.Relay(source, **options), [data]))
    wanted = CLASSES[kind][turns.DIALECTS.index(target)]
    assert "not now" in str(error)
    if target == "anthropic":
        assert error.body["error"]["type"] == wanted
    else:
        assert wanted in (error.code, getattr(error, "type", None))


@each_route
@pytest.mark.parametrize(
    "body", [b"<html><h1>502 Bad Gateway</h1></html>", b"\x1f\x8b\x08\0\0\0", b'{"ok":true}']
)
def test_a_body_that_is_no_stream(route, body):
    source, target, options = route
    assert_raises(target, relaying.sent_by(dialects.Relay(source, **options), [body]))
