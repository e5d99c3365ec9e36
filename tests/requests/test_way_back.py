"""Answers, and what comes back of them in the next request."""

import json
import re

import pytest

import dialects
from dialects import edit, translate_request
from dialects.testing import turns
from fuzz import events as e
from fuzz import fast_path
from fuzz.conversations import CLIENTS, UPSTREAMS, spelled
from fuzz.request_rules import check_rules
from tests.support.relaying import codes, relayed

KEYS = {"chat": "messages", "responses": "input", "anthropic": "messages", "gemini": "contents"}
PAIRS = [(client, upstream) for client in CLIENTS for upstream in UPSTREAMS if client != upstream]
THINKING = {
    "chat": {"reasoning_effort": "low"},
    "responses": {"reasoning": {"effort": "low"}},
    "anthropic": {"thinking": {"type": "enabled", "budget_tokens": 2048}},
    "gemini": {"generationConfig": {"thinkingConfig": {"thinkingBudget": 2048}}},
}


def question(client, **options):
    return spelled(client, [("user", "Look around.", [])], **options) | THINKING[client]


def said_by(upstream, n, id=None):
    """Upstream's own record of its turn `n`: thinking, signed where it can be, and a call."""
    id, first, second, input = id or f"call_{n}", f"Hm {n}. ", f"So {n}.", {"title": str(n)}
    one, two, hidden = (f"{word}{n:04}" for word in ("oneA", "twoA", "hidA"))
    if upstream == "chat":
        call = {"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
        return [
            {"role": "assistant", "content": None, "reasoning_content": first, "tool_calls": [call]}
        ]
    if upstream == "responses":
        summary = [{"type": "summary_text", "text": first}]
        return [
            {"type": "reasoning", "id": f"rs_{n}", "summary": summary, "encrypted_content": hidden},
            {"type": "function_call", "call_id": id, "name": "look", "arguments": "{}"},
        ]
    if upstream == "gemini":
        call = {"id": id, "name": "look", "args": input}
        parts = [
            {"functionCall": call, "thoughtSignature": one},
            {"functionCall": call | {"id": f"{id}b"}},
        ]
        return [{"role": "model", "parts": parts}]
    if upstream == "anthropic":
        blocks = [
            {"type": "thinking", "thinking": first, "signature": one},
            {"type": "redacted_thinking", "data": hidden},
            {"type": "thinking", "thinking": second, "signature": two},
            {"type": "tool_use", "id": id, "name": "look", "input": input},
        ]
    else:
        blocks = [
            {"reasoningContent": {"reasoningText": {"text": first, "signature": one}}},
            {"reasoningContent": {"redactedContent": hidden}},
            {"reasoningContent": {"reasoningText": {"text": second, "signature": two}}},
            {"toolUse": {"toolUseId": id, "name": "look", "input": input}},
        ]
    return [{"role": "assistant", "content": blocks}]


def response_of(upstream, said):
    [first, *_] = said
    if upstream == "chat":
        return {
            "object": "chat.completion",
            "choices": [{"message": first, "finish_reason": "tool_calls"}],
        }
    if upstream == "responses":
        return {"object": "response", "id": "r", "status": "completed", "output": said}
    if upstream == "gemini":
        return {"candidates": [{"content": first, "finishReason": "STOP"}]}
    if upstream == "anthropic":
        return first | {"type": "message", "id": "m", "stop_reason": "tool_use"}
    return {"output": {"message": first}, "stopReason": "tool_use"}


def streamed(request, client, data, **options):
    relay = request.relay(**options)
    with fast_path.eager():
        sent = b"".join(map(relay.feed, data if type(data) is list else [data]))
    relay.close()
    return dialects.assemble(sent + relay.release(), client, check=False)


def go_on(body, client, answer):
    """Add the answer as a client stores it, and a result for each of its calls."""
    calls = dialects.assemble(json.dumps(answer).encode(), client).tool_calls
    if client == "chat":
        said = [answer["choices"][0]["message"]]
    elif client == "responses":
        said = answer["output"]
    elif client == "anthropic":
        said = [{"role": "assistant", "content": answer["content"]}]
    else:
        said = [answer["candidates"][0]["content"]]
    results = [((call.id, call.name, {}), "Seen.") for call in calls]
    last = spelled(client, [("results", results)])[KEYS[client]][client == "chat" :]
    return body | {KEYS[client]: body[KEYS[client]] + said + last}


def turn(body, client, upstream, said, is_streamed=True):
    request, response = translate_request(body, client, to=upstream), response_of(upstream, said)
    if not is_streamed:
        return go_on(body, client, request.response(response))
    frames = dialects.replay(response, upstream, piece=1)
    return go_on(body, client, streamed(request, client, frames).response)


def history(request, upstream):
    return request.body[KEYS.get(upstream, "messages")]


@pytest.mark.parametrize("is_streamed", [True, False])
@pytest.mark.parametrize(("client", "upstream"), PAIRS)
def test_a_tool_loop_gives_upstream_back_all_that_it_issued(client, upstream, is_streamed):
    body, issued = question(client), []
    for n in range(3):
        issued += (said := said_by(upstream, n))
        body = turn(body, client, upstream, said, is_streamed)
        request = translate_request(body, client, to=upstream)
        check_rules(upstream, request.body)
        assert [each for each in history(request, upstream) if each in issued] == issued
        assert request.dropped == []


@pytest.mark.parametrize("then", UPSTREAMS)
@pytest.mark.parametrize(("client", "first"), PAIRS)
def test_another_upstream_gets_the_calls_and_none_of_the_signatures(client, first, then):
    body = turn(question(client), client, first, said_by(first, 0))
    request = translate_request(body, client, to=then)
    text = json.dumps(request.body)
    assert "ssesig" not in text and "call_0" in text and "Seen." in text
    if then != first:
        assert "A0000" not in text
        assert {"dropped-signature", "dropped-reasoning"} & set(codes(request.dropped))
    if then == "anthropic" != first:  # which refuses to start thinking inside a tool loop
        assert "thinking" not in text
    if then == "gemini" != first:
        assert "skip_thought_signature_validator" in text


@pytest.mark.parametrize("client", CLIENTS[1:])
@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": "Hm."},
        {"extra_content": {"google": {"thought_signature": "c2ln"}}},
        {
            "reasoning_details": [
                {"type": "reasoning.encrypted", "data": "c2ln", "id": "c", "format": "f"}
            ]
        },
        {
            "reasoning": "Hm.",
            "reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "signature": "c2ln"}],
        },
    ],
)
def test_a_chat_server_gets_its_reasoning_in_the_field_that_it_used(client, fields):
    [message] = said_by("chat", 0)
    del message["reasoning_content"]
    body = turn(question(client), client, "chat", [message | fields])
    assert message | fields in translate_request(body, client, to="chat").body["messages"]


@pytest.mark.parametrize("client", CLIENTS[1:])
@pytest.mark.parametrize(
    "fields",
    [
        {"extra_content": {"google": {"thought_signature": "c2ln"}}},
        {"extra_content": {"vertex": {"thought_signature": "c2ln"}}},
        {"provider_specific_fields": {"thought_signature": "c2ln"}},
    ],
)
def test_a_chat_server_gets_a_calls_signature_where_it_put_it(client, fields):
    [message] = said_by("chat", 0)
    message["tool_calls"][0] |= fields
    body = turn(question(client), client, "chat", [message])
    assert message in translate_request(body, client, to="chat").body["messages"]


@pytest.mark.parametrize("is_streamed", [True, False])
@pytest.mark.parametrize("kept", [(), ("reasoning_content",)])
@pytest.mark.parametrize("upstream", UPSTREAMS[1:])
def test_a_chat_client_that_keeps_only_the_standard_fields_loses_nothing(
    upstream, kept, is_streamed
):
    body, issued = question("chat"), []
    for n in range(3):
        issued += (said := said_by(upstream, n))
        body = turn(body, "chat", upstream, said, is_streamed)
        keys = ("role", "content", "tool_calls", "tool_call_id", *kept)
        body["messages"] = [{k: v for k, v in m.items() if k in keys} for m in body["messages"]]
        request = translate_request(body, "chat", to=upstream)
        check_rules(upstream, request.body)
        assert [each for each in history(request, upstream) if each in issued] == issued
    for other in {*UPSTREAMS} - {upstream}:
        request = translate_request(body, "chat", to=other)
        assert not re.search("ssesig|A000", json.dumps(request.body))
        assert "dropped-signature" in codes(request.dropped)


@pytest.mark.parametrize("client", CLIENTS)
def test_signatures_that_an_earlier_release_wrapped_are_read(client):
    upstream = "anthropic" if client == "gemini" else "gemini"
    response = response_of(upstream, said_by(upstream, 0))
    answer = dialects.translate(response, upstream, to=client, carry_signatures=True)
    request = translate_request(go_on(question(client), client, answer), client, to=upstream)
    assert history(request, upstream)[1] == said_by(upstream, 0)[0]


@pytest.mark.parametrize("client", CLIENTS[1:])
def test_kimi_gets_its_own_ids_back_though_they_recur(client):
    body, id = question(client), "functions.look:0"
    for n in range(3):
        body = turn(body, client, "chat", said_by("chat", n, id))
    if client == "anthropic":  # Claude Code discards a call whose id it has had before
        assert len({each["content"][-1]["id"] for each in body["messages"][1::2]}) == 3
    messages = translate_request(body, client, to="chat").body["messages"]
    assert [each["tool_call_id"] for each in messages if each["role"] == "tool"] == [id] * 3
    for upstream in {*UPSTREAMS} - {client, "chat"}:
        check_rules(upstream, translate_request(body, client, to=upstream).body)


CODEX_TOOLS = [
    {"type": "custom", "name": "apply_patch", "format": {"type": "text"}},
    {"type": "namespace", "name": "box", "tools": [{"type": "function", "name": "shell"}]},
    {"type": "function", "name": "box__shell"},
    {"type": "function", "name": "3 odd/name" * 9},
]
PATCH = '*** Begin "é"\n' * 9


def calling(upstream, request, *inputs, cut_by_limit=False):
    names = dict.fromkeys(re.findall(r'"name": "([^"]+)"', json.dumps(request.body)))
    calls = [(name, list(input)) for name, input in zip(names, inputs, strict=False)]
    return turns.write(upstream, turns.Turn(calls=calls, cut_by_limit=cut_by_limit))


@pytest.mark.parametrize("has_editors", [False, True])
@pytest.mark.parametrize("upstream", ["chat", "anthropic", "gemini", "bedrock"])
def test_calls_have_the_names_and_kinds_that_the_client_declared(upstream, has_editors):
    body, seen = (
        {"model": "m", "input": [{"role": "user", "content": "Go"}], "tools": CODEX_TOOLS},
        [],
    )
    request = translate_request(body, "responses", to=upstream)
    written = calling(upstream, request, json.dumps({"input": PATCH}), "{}", "{}", "{}")

    def options():
        return (
            {"edit": [edit.ReviewCalls(lambda call: seen.append(call) or call)]}
            if has_editors
            else {}
        )

    answers = [streamed(request, "responses", written.frames, **options()).response]
    answers.append(request.response(written.response, **options()))
    expected = [
        ("apply_patch", None),
        ("shell", "box"),
        ("box__shell", None),
        ("3 odd/name" * 9, None),
    ]
    for answer in answers:
        calls = [each for each in answer["output"] if each["type"] != "reasoning"]
        assert [(each["name"], each.get("namespace")) for each in calls] == expected
        assert answer["output"][0].items() >= {"type": "custom_tool_call", "input": PATCH}.items()
    if has_editors:
        assert [(call.name, call.namespace) for call in seen] == expected * 2
        assert (seen[0].kind, seen[0].arguments) == ("custom", PATCH)
    again = translate_request(go_on(body, "responses", answers[0]), "responses", to=upstream)
    check_rules(upstream, again.body)
    for call in dialects.assemble(written.data, upstream).tool_calls:
        assert json.dumps(history(again, upstream)).count(f'"name": "{call.name}"') >= 1


@pytest.mark.parametrize(
    ("text", "is_cut", "status", "reason"),
    [
        ('{"input": "a', True, "complete", "length"),
        ('{"input": "a', False, "error", None),
        ('{"patch": "a"}', False, "error", None),
    ],
)
def test_a_custom_call_with_no_whole_input_never_looks_ready(text, is_cut, status, reason):
    request = translate_request(
        {"model": "m", "input": "Go", "tools": CODEX_TOOLS}, "responses", to="chat"
    )
    result = streamed(
        request, "responses", calling("chat", request, text, cut_by_limit=is_cut).frames
    )
    assert result.status == status and reason in (None, result.finish_reason)
    assert "completed" not in [item["status"] for item in result.response["output"]]


def test_a_search_for_tools_that_the_client_runs_is_a_function_upstream():
    search = {"type": "tool_search", "execution": "client", "parameters": {"type": "object"}}
    body = {"model": "m", "input": [{"role": "user", "content": "Go"}], "tools": [search]}
    request = translate_request(body, "responses", to="chat")
    written = calling("chat", request, '{"query": "shell"}')
    [item] = streamed(request, "responses", written.frames).response["output"]
    assert (item["type"], item["arguments"]) == ("tool_search_call", {"query": "shell"})
    found = {"type": "tool_search_output", "execution": "client", "tools": CODEX_TOOLS[1:2]}
    body["input"] += item, found | {"call_id": item["call_id"]}
    sent = translate_request(body, "responses", to="chat").body
    assert [each["function"]["name"] for each in sent["tools"]] == ["tool_search", "box__shell"]
    assert (sent["messages"][-1]["tool_call_id"], "shell") == (
        "call_0",
        sent["messages"][-1]["content"][-5:],
    )


def test_a_client_that_declared_functions_gets_a_function_call():
    body = {
        "model": "m",
        "messages": [{"role": "user", "content": "Go"}],
        "functions": [{"name": "look"}],
    }
    request = translate_request(body, "chat", to="gemini")
    [choice] = request.response(response_of("gemini", said_by("gemini", 0)))["choices"]
    assert choice["message"]["function_call"] == {"name": "look", "arguments": '{"title":"0"}'}
    assert choice["finish_reason"] == "function_call" and not choice["message"].get("tool_calls")
    body["messages"] += choice["message"], {"role": "function", "name": "look", "content": "Seen."}
    _, calls, results = translate_request(body, "chat", to="gemini").body["contents"]
    assert calls["parts"][0]["thoughtSignature"] == "oneA0000"
    assert results["parts"][0]["functionResponse"]["response"] == {"output": "Seen."}


@pytest.mark.parametrize("asks", [False, True])
def test_a_chat_client_gets_usage_only_if_it_asked(asks):
    body = question("chat") | {"stream": True, "stream_options": {"include_usage": asks}}
    request = translate_request(body, "chat", to="anthropic")
    written = turns.write("anthropic", turns.Turn(["Hi"]))
    assert (streamed(request, "chat", written.frames).usage is not None) == asks
    assert request.response(written.response)["usage"]


IDS = [
    "ok_1",
    "a.b",
    "a:b",
    "a-2eb",
    "é",
    "x" * 64,
    "x" * 65,
    "x" * 66,
    "sseid1_a-2eb",
    "functions.f:0",
]


@pytest.mark.parametrize(
    ("target", "rule"),
    [("anthropic", r"[\w-]+"), ("bedrock", r"[\w.:-]{1,64}"), ("responses", ".{1,64}")],
)
def test_translated_call_ids_suit_the_target_and_stay_distinct(target, rule):
    def ids():
        calls = [e.call(n, "{}", "f", id) for n, id in enumerate(IDS)]
        data = relayed(e.frames(*e.chat(*calls, finish="tool_calls")), "chat", to=target).data
        return [call.id for call in dialects.assemble(data, target).tool_calls]

    assert ids() == ids() and len(set(ids())) == len(IDS)
    for came, sent in zip(IDS, ids(), strict=True):
        assert re.fullmatch(rule, sent, re.ASCII)
        assert (came == sent) == bool(re.fullmatch(rule, came, re.ASCII) and "sseid" not in came)
