"""Every complete stream, repaired or replayed, is read rightly by its own SDK."""

import pytest

import dialects
from fuzz import cases
from tests.sdk import corpus, judge, relaying
from tests.support import sdks


def repaired(case):
    return relaying.sent_by(dialects.Relay(case.dialect, repair=True), case.chunks)


@pytest.mark.sampled(70)
@corpus.each_complete
def test_repaired(case):
    if judge.comes_too_late(case):
        with pytest.raises(sdks.REPORTED, match="content came after `messageStop`"):
            sdks.read(case.dialect, repaired(case))
    else:
        judge.assert_repaired_rightly(repaired(case), relaying.as_sent_live(case))


@pytest.mark.sampled(70)
@corpus.each_complete
def test_replayed(case):
    result = relaying.assembled(case)
    got = judge.assert_repaired_rightly(dialects.replay(result.response, case.dialect), result)
    assert bool(got.usage) or not result.usage
    assert got.live_text in (None, got.text)


def test_the_sdks_need_the_repair():
    """Run with -s for the figures."""

    def is_read_rightly(data, case):
        try:
            judge.assert_repaired_rightly(data, relaying.assembled(case))
        except Exception:  # the SDKs trip in many ways
            return False
        return True

    malformed = [c for c in cases.field() if c.is_complete and c.about["class"] == "malformed"]
    before = sum(is_read_rightly(case.data, case) for case in malformed)
    after = sum(is_read_rightly(repaired(case), case) for case in malformed)
    print(f"of {len(malformed)} malformed field cases: {before} unrepaired, {after} repaired")
    assert before < after == len(malformed)


def test_a_replay_gives_each_choice_its_logprobs_once():
    logprobs = {"content": [{"token": "a", "logprob": -1.0, "bytes": None, "top_logprobs": []}]}
    choice = {"message": {"content": "a"}, "logprobs": logprobs, "finish_reason": "stop"}
    stream = dialects.replay({"id": "c", "model": "m", "choices": [choice] * 2}, "chat")
    choices = sdks.read("chat", stream).response["choices"]
    assert [len(choice["logprobs"]["content"]) for choice in choices] == [1, 1]
