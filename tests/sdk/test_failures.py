"""However a stream is relayed, a cut or a failure makes the client's SDK raise."""

import pytest

import dialects
from dialects.testing import turns
from tests.sdk import corpus, relaying
from tests.support import sdks

each_route = pytest.mark.parametrize("route", relaying.ROUTES, ids=relaying.name_of)


def assert_raises(dialect, data):
    """With the accumulator and without, since a cut stream is a quiet end to a bare loop."""
    with pytest.raises(sdks.REPORTED):
        sdks.raw_events(dialect, data)
    with pytest.raises(sdks.REPORTED) as caught:
        sdks.read(dialect, data)
    return caught.value


@pytest.mark.sampled(14)
@corpus.each_unfinished
def test_cut_and_failed_streams(case):
    for source, target, options in relaying.ROUTES:
        if source == case.dialect and target in (source, *corpus.targets(case)):
            relay = dialects.Relay(source, **options)
            data = relaying.sent_by(relay, case.chunks)
            if options or not is_only_assemblys_trouble(relay.close()):
                assert_raises(target, data)


def is_only_assemblys_trouble(result):
    """A plain relay passes on a stream that upstream ended cleanly, whatever it holds."""
    return result.error.kind == "malformed"


@pytest.mark.sampled(7)
@each_route
def test_a_cut_at_and_inside_every_event(route):
    source, target, options = route
    for cut in relaying.cuts_of(source):
        assert_raises(target, relaying.sent_by(dialects.Relay(source, **options), [cut]))


@pytest.mark.sampled(42)
@each_route
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("after_close", [False, True])
def test_the_callers_failure_reaches_the_client(route, share, after_close):
    source, target, options = route
    frames, relay = turns.write(source, relaying.TURN).frames, dialects.Relay(source, **options)
    sent = [relay.feed(frame) for frame in frames[: int(len(frames) * share)]]
    if after_close:
        relay.close()
    relay.fail("the ledger is down")
    relay.close()
    assert "the ledger is down" in str(assert_raises(target, b"".join(sent) + relay.release()))


# What each dialect's clients choose their retries by.
KINDS = ("rate_limit", "overloaded", "invalid_request")
OPENAI = ("rate_limit_exceeded", "server_is_overloaded", "invalid_prompt")
BEDROCK = ("throttlingException", "serviceUnavailableException", "validationException")
CLASSES = {
    **dict.fromkeys(("chat", "responses", "completions"), OPENAI),
    **dict.fromkeys(("bedrock", "bedrock-invoke"), BEDROCK),
    "anthropic": ("rate_limit_error", "overloaded_error", "invalid_request_error"),
    "gemini": (429, 503, 400),
}


@pytest.mark.sampled(28)
@each_route
@pytest.mark.parametrize("kind", KINDS)
def test_the_class_of_upstreams_failure_is_kept(route, kind):
    source, target, options = route
    upstream = dialects.Relay(source)
    data = upstream.feed(b"".join(turns.write(source, relaying.TURN).frames[:2]))
    upstream.fail(dialects.Failure("not now", kind))
    data += relaying.sent_by(upstream, [])

    error = assert_raises(target, relaying.sent_by(dialects.Relay(source, **options), [data]))
    wanted = CLASSES[target][KINDS.index(kind)]
    assert "not now" in str(error)
    if target == "bedrock":
        assert error.response["Error"]["Code"] == wanted
    elif target in relaying.ANTHROPICS:
        assert error.body["error"]["type"] == wanted
    else:
        assert error.code == wanted


@pytest.mark.sampled(28)
@each_route
@pytest.mark.parametrize(
    "body", [b"<html><h1>502 Bad Gateway</h1></html>", b"\x1f\x8b\x08\0\0\0", b'{"ok":true}']
)
def test_a_body_that_is_no_stream(route, body):
    source, target, options = route
    assert_raises(target, relaying.sent_by(dialects.Relay(source, **options), [body]))
