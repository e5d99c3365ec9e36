"""Recorded streams that are cut, or cut and retried, never pass as complete."""

import pytest

import dialects
import sse
from fuzz import cases, damage
from tests.support.relaying import codes

pytestmark = pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)


def complete_streams(**about):
    for case in cases.recorded():
        if case.is_complete and all(case.about[key] in about[key] for key in about):
            yield case, [bytes(frame) for frame in sse.split(case.data)]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["chat", "gemini", "responses", "anthropic"])
def test_half_a_stream_and_then_the_whole_under_a_new_id_is_an_error(dialect):
    blends, passed = 0, []
    for case, frames in complete_streams(dialect=[dialect]):
        right = dialects.assemble(frames)
        if "id-changed" in codes(right.faults) and b'"role"' not in case.data:
            continue  # every chunk has a new id and none has a role, so nothing marks a start
        retried = damage.retried(dialect, frames, len(frames) // 2)
        half = dialects.assemble(frames[: len(frames) // 2], check=False)
        result = dialects.assemble(retried.frames, check=False)
        if (
            right.id
            and half.status != "complete"
            and (half.text or half.reasoning or half.tool_calls)
        ):
            blends += 1
            passed += [case] * (result.status != "error")
        elif right.id and result.status == "complete":  # nothing had come, or all of it
            assert (result.text, result.reasoning) == (right.text, right.reasoning), case
    assert blends > 20 and passed == []


@pytest.mark.slow
def test_running_usage_does_not_finish_a_stream_that_is_cut_and_closed():
    tried = 0
    for case, frames in complete_streams(provider=["perplexity", "baseten", "huggingface"]):
        for cut in range(1, min(len(frames) - 1, 6)):
            if not dialects.assemble(frames[:cut], check=False).finish_reason:
                result = dialects.assemble([*frames[:cut], b"data: [DONE]\n\n"], check=False)
                assert result.status != "complete", (case, cut)
                tried += cut == 1
    print(f"{tried} streams")
    assert tried > 100
