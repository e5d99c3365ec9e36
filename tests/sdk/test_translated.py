"""Every complete stream, in every other dialect, is read rightly by that dialect's SDK."""

import pytest

import dialects
from tests.sdk import corpus, judge, relaying
from tests.support import sdks


@pytest.mark.sampled(42)
@corpus.each_complete
def test_translated(case):
    result = relaying.as_sent_live(case)
    for target in corpus.targets(case):
        relay = dialects.Relay(case.dialect, to=target)
        data = relaying.sent_by(relay, case.chunks)
        if relay.failure:
            is_due = judge.comes_too_late(case) or judge.would_look_whole(case, result, target)
            assert is_due, relay.failure
            with pytest.raises(sdks.REPORTED):
                sdks.read(target, data)
        else:
            judge.assert_translated_rightly(data, case, result, target, relay.dropped)
