"""The JavaScript clients read whatever we write."""

import pytest
from hypothesis import given, settings

import dialects
from dialects.testing import strategies, turns
from fuzz import cases
from tests.js.judge import assert_fails, assert_read_rightly
from tests.sdk import corpus, judge, relaying

CASES = [*corpus.small(), *cases.reported(), *corpus.recorded()]

each_source = pytest.mark.parametrize("source", turns.ALL_DIALECTS, ids="from_{}".format)
each_target = pytest.mark.parametrize("target", turns.ALL_DIALECTS, ids="to_{}".format)
each_route = pytest.mark.parametrize(
    "route",
    relaying.ROUTES,
    ids=lambda route: f"{relaying.name_of(route)}-to_{route[1]}",
)


# npm's openai needs a `shell_call` to have its `action`, which that hand-written case leaves out.
@corpus.each(CASES, lambda case: case.name != "responses-cut-with-rare-deltas")
def test_repaired(read, case):
    assert_relayed_rightly(read, case, case.dialect)


@corpus.each(CASES)
def test_translated(read, case):
    for target in corpus.targets(case):
        assert_relayed_rightly(read, case, target)


def assert_relayed_rightly(read, case, target):
    relay = dialects.Relay(case.dialect, to=target)
    data = relaying.sent_by(relay, case.chunks)
    if relay.failure:
        assert_fails(read, target, data, relay.failure.message)
    else:
        assert case.is_complete, "an unfinished stream ends cleanly"
        own = case if target == case.dialect else None
        meant = assert_read_rightly(read, target, data, case=own)
        if target != "gemini" and b'"function_call":{' not in data:  # whose calls need no id
            assert all(call.id for call in meant.tool_calls), "a call has no id"


@corpus.each(CASES, lambda case: case.is_complete)
@pytest.mark.parametrize("piece", [None, 16])
def test_replayed(read, case, piece):
    result = relaying.assembled(case)
    data = dialects.replay(result.response, case.dialect, piece=piece)
    assert assert_read_rightly(read, case.dialect, data, case=case).text == result.text


@each_source
@each_target
def test_generated(read, source, target):
    @given(strategies.turn_streams(source))
    @settings(max_examples=settings.default.max_examples // 10)
    def check(drawn):
        turn, stream = drawn
        outputs = [relaying.sent_by(dialects.Relay(source, to=target), stream.frames)]
        if source == target:
            outputs.append(dialects.replay(stream.response, target))
        for data in outputs:
            meant = assert_read_rightly(read, target, data)
            text = "".join(turn.text)
            # Anthropic's API refuses a block of white space alone on the next turn.
            assert meant.text == text or (target in judge.STOPPED_BLOCKS and text.isspace())
            names = [] if "completions" in (source, target) else [name for name, _ in turn.calls]
            assert [call.name for call in meant.tool_calls] == names

    check()


@each_route
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_keepalives_change_nothing(read, route, line_end):
    source, target, options = route
    relay = dialects.Relay(source, **options)
    sent = [relay.keepalive(), relay.keepalive()]
    for frame in turns.write(source, relaying.TURN, turns.Style(line_end=line_end)).frames:
        sent += relay.feed(frame), relay.keepalive()
    relay.close()
    sent += relay.keepalive(), relay.release()
    assert assert_read_rightly(read, target, sent).text == "Low tide"


@each_route
def test_a_cut_at_and_inside_every_event(read, route):
    source, target, options = route
    for cut in relaying.cuts_of(source):
        relay = dialects.Relay(source, **options)
        data = relaying.sent_by(relay, [cut])
        assert_fails(read, target, data, relay.failure.message)


def failed_at(share, route, failure, *, keepalive=False):
    source, _, options = route
    frames, relay = turns.write(source, relaying.TURN).frames, dialects.Relay(source, **options)
    sent = [relay.keepalive()] if keepalive else []
    sent += [relay.feed(frame) for frame in frames[: int(len(frames) * share)]]
    relay.fail(failure)
    relay.close()
    return [*sent, relay.release()]


@each_route
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("keepalive", [False, True], ids=["prompt", "after_a_keepalive"])
def test_the_callers_failure_reaches_the_client(read, route, share, keepalive):
    sent = failed_at(share, route, 'the "ledger" is down', keepalive=keepalive)
    assert_fails(read, route[1], sent, 'the "ledger" is down')


@pytest.mark.parametrize("target", turns.DIALECTS)  # its other providers give no verdict
@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize(
    ("options", "is_worth_a_retry"),
    [
        *(({"kind": kind}, True) for kind in ("rate_limit", "overloaded", "server", "timeout")),
        *(({"kind": kind}, False) for kind in ("invalid_request", "auth")),
        *(({"http_status": status}, True) for status in (408, 429, 503)),
        *(({"http_status": status}, False) for status in (400, 401, 403, 404)),
    ],
    ids=lambda value: str(*value.values()) if type(value) is dict else "",
)
def test_the_ai_sdk_knows_whether_to_retry(read, target, share, options, is_worth_a_retry):
    sent = failed_at(share, (target, target, {}), dialects.Failure("not now", **options))
    verdict = assert_fails(read, target, sent, "not now")["ai-sdk"]["retryable"]
    if target == "anthropic" and b'"timeout_error"' in sent[-1]:  # a type that it does not know
        assert is_worth_a_retry
    else:
        assert verdict is is_worth_a_retry


@each_route
def test_a_body_that_is_no_stream(read, route):
    source, target, options = route
    relay = dialects.Relay(source, **options)
    data = relaying.sent_by(relay, [b"<html><h1>502 Bad Gateway</h1></html>"])
    assert_fails(read, target, data, relay.failure.message)
