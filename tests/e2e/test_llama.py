"""A real model's streams, from llama-server."""

import json
from functools import partial

import pytest

import dialects
from tests.e2e.agents import claude, codex
from tests.e2e.gateway import translating
from tests.proxies.clients import PATHS, Answer, ask, post
from tests.proxies.servers import running

PROMPT = "What is the capital of France?"
MESSAGES = [{"role": "user", "content": PROMPT}]
# Without its cache of prompts, the server gives the same answer each time.
REPEATABLE = {"temperature": 0, "cache_prompt": False}
REQUESTS = {
    "chat": {"messages": MESSAGES, "stream_options": {"include_usage": True}},
    "responses": {"input": PROMPT},
    "anthropic": {"messages": MESSAGES, "max_tokens": 99},
}


def fetch(url, dialect, **fields):
    with post(url, PATHS[dialect], json.dumps(REQUESTS[dialect] | REPEATABLE | fields)) as response:
        assert response.status == 200
        return response.read()


@pytest.mark.parametrize("name", ["aiohttp", "starlette", "sync"])
@pytest.mark.parametrize("dialect", REQUESTS)
def test_a_stream_passes_through_and_is_recorded_as_the_unstreamed_answer(llama, dialect, name):
    unstreamed = dialects.assemble(fetch(llama, dialect, stream_options=None), dialect)
    with running(name, llama) as proxy:
        received = dialects.assemble(fetch(proxy.url, dialect, stream=True), dialect)
    result = proxy.result
    assert "Paris" in result.text
    assert received == result
    assert (result.text, result.finish_reason) == (unstreamed.text, "stop")
    assert result.usage.output_tokens == unstreamed.usage.output_tokens > 0


@pytest.mark.parametrize("dialect", REQUESTS)
def test_the_sdk_reads_the_repaired_stream(llama, dialect):
    with running("aiohttp", llama, repair=True) as proxy:
        answer = ask(dialect, proxy.url, PROMPT, extra_body=REPEATABLE)
    assert "Paris" in answer.text
    assert answer == Answer(proxy.result.text)


def test_a_tool_call_passes_through(llama_with_tools):
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": city}}]
    messages = []
    for place in ("Rome", "Oslo"):  # so small a model needs examples
        function = {"name": "weather", "arguments": json.dumps({"city": place})}
        call = {"id": place, "type": "function", "function": function}
        messages += [{"role": "user", "content": f"Weather in {place}?"}]
        messages += [{"role": "assistant", "tool_calls": [call]}]
    messages += [{"role": "user", "content": "Weather in Paris?"}]
    extra = REPEATABLE | {"tools": tools, "tool_choice": "required", "max_tokens": 99}
    with running("aiohttp", llama_with_tools) as proxy:
        answer = ask("chat", proxy.url, messages=messages, extra_body=extra)
    assert answer.calls == [("weather", {"city": "Paris"})]
    assert [(call.name, call.input) for call in proxy.result.tool_calls] == answer.calls


# Codex's own prompt would take this server minutes to read.
@pytest.mark.parametrize(
    "agent", [claude, partial(codex, instructions="Be brief.")], ids=["claude", "codex"]
)
def test_an_agent_answers_from_its_chat_stream(llama_for_agents, agent):
    with translating(llama_for_agents, max_completion_tokens=40, temperature=0) as proxy:
        outcome = agent(proxy.url, PROMPT)
    assert (outcome.exit_code, outcome.answer) == (0, proxy.result.text.strip()), outcome.log
    assert outcome.answer and proxy.result.usage.input_tokens > 50
