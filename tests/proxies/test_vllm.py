"""The two cures for a `content_block_delta` with no `content_block_start`."""

from functools import partial

import anthropic
import pytest

from fuzz.events import frames
from tests.proxies import vllm
from tests.proxies.clients import Answer, ask
from tests.proxies.servers import running
from tests.proxies.upstream import Reply, scripted

CALL = {"name": "look", "arguments": '{"at": "sky"}'}
CALLED = Answer("", [("look", {"at": "sky"})])


@pytest.mark.parametrize("name", ["aiohttp", "starlette", "sync"])
@pytest.mark.parametrize(
    ("stream", "answer"),
    [
        (vllm.UNOPENED_TEXT, Answer(vllm.TEXT)),
        (vllm.UNOPENED_THINKING, Answer(vllm.TEXT)),
        (vllm.late_tool_start(**CALL), CALLED),
    ],
    ids=["text", "thinking", "late start"],
)
def test_repair_cures_an_unopened_block_and_a_late_start(name, stream, answer):
    with scripted(Reply(frames(*stream))) as upstream:
        with pytest.raises(IndexError):
            ask("anthropic", upstream.url)
        with running(name, upstream.url, repair=True) as proxy:
            assert ask("anthropic", proxy.url) == answer
    assert proxy.result.status == "complete"
    assert proxy.result.faults


def test_a_tool_block_that_never_starts_fails_clearly():
    with (
        scripted(partial(vllm.nameless_tool, **CALL)) as upstream,
        running("aiohttp", upstream.url, repair=True) as proxy,
        pytest.raises(anthropic.APIStatusError, match="name"),
    ):
        ask("anthropic", proxy.url)
    assert proxy.result.status == "error"


def test_asking_unstreamed_cures_it(stall):
    timing = {"keepalive": 0.01, "status_timeout": 0.001}
    with (
        scripted(partial(vllm.nameless_tool, **CALL, before_body=[stall])) as upstream,
        running("buffering", upstream.url, unstreamed=True, **timing) as proxy,
    ):
        assert ask("anthropic", proxy.url) == CALLED
    assert proxy.result.status == "complete"
    assert len(upstream.requests) == 1
