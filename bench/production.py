"""Streams as agents and RL rollouts get them: thousands of tokens of source code."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from bench import generated
from bench.stream import Stream
from dialects.testing.turns import Turn

_TOKENS = 2000
_NAMES = ("items", "index", "result", "self", "value", "config", "path", "count", "handler")
_LINES = (
    "def {}({}, {}=None):",
    "    if {} is not None and {}.{}:",
    '        raise ValueError(f"bad {}: %s" % {}.{})',
    "    for {} in sorted({}.{}()):",
    "        {}[{}] = {} + 1",
    "    # Keep the {} of each {}, and then the {}.",
    "    return {}.get('{}', {})",
)
_TOKEN = re.compile(r"\s*\w{1,6}|\s*[^\w\s]{1,2}|\s+")
_CHINESE = "代理读取每个事件并把完整的回答交给客户端"

Json = dict[str, Any]


@cache
def code() -> list[Stream]:
    return [_chat(_code_tokens())]


@cache
def chinese() -> list[Stream]:
    rng = random.Random(0)
    return [_chat(["".join(rng.choices(_CHINESE, k=2)) for _ in range(_TOKENS)])]


@cache
def token_ids() -> list[Stream]:
    ids = _ids()
    stream = _chat(_code_tokens(), lambda n: {"token_ids": [ids[n]]})
    return [_expecting(stream, {"choices.0.token_ids": ids})]


@cache
def logprobs_and_ids() -> list[Stream]:
    rng, ids, tokens = random.Random(0), _ids(), _code_tokens()
    entries = [
        {"token": token, "logprob": -rng.random(), "bytes": [*token.encode()], "top_logprobs": []}
        for token in tokens
    ]
    stream = _chat(tokens, lambda n: {"logprobs": {"content": [entries[n]]}, "token_ids": [ids[n]]})
    lists = {"choices.0.token_ids": ids, "choices.0.logprobs.content": entries}
    return [_expecting(stream, lists)]


@cache
def anthropic_call() -> list[Stream]:
    """One call that writes a file."""
    pieces = ['{"', "text", '":"', *(json.dumps(token)[1:-1] for token in _code_tokens()), '"}']
    turn = Turn(calls=[("write_file", pieces)])
    return [generated.write("anthropic", "anthropic", turn, habits=frozenset())]


def _code_tokens() -> list[str]:
    rng = random.Random(0)
    lines = (rng.choice(_LINES).format(*rng.choices(_NAMES, k=3)) for _ in range(_TOKENS // 4))
    return _TOKEN.findall("\n".join(lines))[:_TOKENS]


def _ids() -> list[int]:
    return random.Random(0).choices(range(150_000), k=_TOKENS)


def _chat(tokens: list[str], fields: Callable[[int], Json] = lambda number: {}) -> Stream:
    """As vLLM writes it. `fields` gives what else a token's choice has."""
    head = {"id": "chatcmpl-5e0c7b1a93d24f68b07a", "object": "chat.completion.chunk"}
    head |= {"created": 1_760_000_000, "model": "toy/toy-8b"}

    def frame(delta: Json, more: Json) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None} | more
        text = json.dumps(head | {"choices": [choice]}, separators=(",", ":"), ensure_ascii=False)
        return f"data: {text}\n\n".encode()

    frames = [frame({"role": "assistant", "content": ""}, {})]
    frames += (frame({"content": token}, fields(number)) for number, token in enumerate(tokens))
    frames += frame({"content": ""}, {"finish_reason": "stop"}), b"data: [DONE]\n\n"
    expect = {"status": "complete", "finish_reason": "stop", "text": "".join(tokens)}
    return Stream("chat", "vllm", frames, expect)


def _expecting(stream: Stream, lists: Json) -> Stream:
    return replace(stream, expect=stream.expect | {"response_has": lists})
