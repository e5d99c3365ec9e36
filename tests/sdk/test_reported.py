"""Each reported fault, behind a relay to each dialect, as that dialect's SDK reads it."""

import pytest

import dialects
from dialects.testing.turns import ALL_DIALECTS
from fuzz import cases
from tests.sdk import judge, relaying
from tests.support import sdks

# Complete streams that end in a failure, because the client has already had something wrong.
TOO_LATE = {
    # `{}` went out, so that the text behind it did not have to wait.
    "chat-tools-placeholder-then-text-then-arguments": ALL_DIALECTS,
    "responses-deltas-contradict-done": ALL_DIALECTS,
    "responses-middle-delta-missing": ALL_DIALECTS,
    # The call has started, and these clients would run it with whatever they can parse.
    "chat-tools-arguments-encoded-twice": judge.STOPPED_BLOCKS,
    "chat-tools-finished-with-open-arguments": judge.STOPPED_BLOCKS,
}


@pytest.mark.sampled(70)
@pytest.mark.parametrize("target", ALL_DIALECTS)
@pytest.mark.parametrize("case", cases.reported(), ids=repr)
def test_the_sdk_reads_the_same_or_raises(case, target):
    relay = dialects.Relay(case.dialect, to=target)
    data, result = relaying.sent_by(relay, case.chunks), relay.close()
    cases.assert_as_expected(result, case.expect)
    if not case.is_complete or target in TOO_LATE.get(case.name, ()):
        with pytest.raises(sdks.REPORTED) as raised:
            sdks.read(target, data)
        assert case.expect.get("error_contains", "") in str(raised.value)
    elif target == case.dialect:
        judge.assert_repaired_rightly(data, result)
    else:
        judge.assert_translated_rightly(data, case, result, target, relay.dropped)
