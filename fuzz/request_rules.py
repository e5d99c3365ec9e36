"""What each upstream demands of a request beyond its types, written apart from the writers.

The rules come from the vendors' docs, their SDKs, and the 400s that they have answered with.
"""

import json
import re

NAME = r"[a-zA-Z0-9_-]{1,64}"


def check_rules(dialect, body):
    text = json.dumps(body, ensure_ascii=False, allow_nan=False)
    text.encode()
    _CHECKS[dialect](body)


def _chat(body):
    waiting = []
    assert body["messages"]
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            assert type(message["content"]) is str
            continue
        assert not waiting
        assert message["content"] or message["tool_calls"]
        for call in message.get("tool_calls", ()):
            assert call["id"] not in waiting and re.fullmatch(NAME, call["function"]["name"])
            waiting.append(call["id"])
    assert not waiting
    _functions([(each["function"], "parameters") for each in body.get("tools", ())], NAME)
    assert "tools" in body or not {"tool_choice", "parallel_tool_calls"} & body.keys()
    assert len(body.get("stop", ())) <= 4
    assert body.get("stream_options") == ({"include_usage": True} if "stream" in body else None)
    if (format := body.get("response_format")) == {"type": "json_object"}:
        assert "json" in json.dumps(body["messages"]).lower()
    elif format:
        assert re.fullmatch(NAME, format["json_schema"]["name"])


def _responses(body):
    items, calls, results = body["input"], [], []
    assert items and items[-1]["type"] != "reasoning" and body["store"] is False
    for item in items:
        if item["type"] == "function_call":
            assert 0 < len(item["call_id"]) <= 64 and re.fullmatch(NAME, item["name"])
            calls.append(item["call_id"])
        elif item["type"] == "function_call_output":
            assert item["call_id"] == calls[len(results)]
            results.append(item["call_id"])
        else:
            assert item.get("encrypted_content") or item["content"]
    assert calls == results and len(set(calls)) == len(calls)
    _functions([(each, "parameters") for each in body.get("tools", ())], NAME)
    assert body.get("max_output_tokens", 16) >= 16


def _anthropic(body):
    def ids(blocks, kind, key):
        return [block[key] for block in blocks if block["type"] == kind]

    turns = [(each["role"], each["content"]) for each in body["messages"]]
    _alternate(turns, "assistant")
    every = _pair(
        turns,
        lambda blocks: ids(blocks, "tool_use", "id"),
        lambda blocks: ids(blocks, "tool_result", "tool_use_id"),
    )
    assert all(re.fullmatch("[a-zA-Z0-9_-]+", id) for id in every)
    blocks = body.get("system", []) + [block for _, blocks in turns for block in blocks]
    inner = [
        each for block in blocks if type(block.get("content")) is list for each in block["content"]
    ]
    for block in blocks + inner:
        assert block["type"] != "text" or block["text"].strip()
        assert block["type"] != "thinking" or block["signature"]
        if block.get("is_error") and type(block["content"]) is list:
            assert all(each["type"] == "text" for each in block["content"])
        assert block["type"] != "tool_use" or type(block["input"]) is dict
    assert sum("cache_control" in each for each in blocks + inner + body.get("tools", [])) <= 4
    _functions([(each, "input_schema") for each in body.get("tools", ())], NAME)
    assert 0 <= body.get("temperature", 0) <= 1
    assert not {"temperature", "top_p"} <= body.keys()
    assert not any("thinking" in blocks[-1]["type"] for _, blocks in turns)
    role, last = turns[-1]
    assert role == "user" or not last[-1].get("text", ".")[-1].isspace()
    if (thinking := body.get("thinking", {})).get("type") == "enabled":
        assert 1024 <= thinking["budget_tokens"] < body["max_tokens"]
        assert role == "user" and not {"temperature", "top_k"} & body.keys()
        assert body.get("tool_choice", {}).get("type") not in ("any", "tool")
        if last[0]["type"] == "tool_result":
            assert any("thinking" in block["type"] for block in blocks)


def _gemini(body):
    def ids(parts, key):
        return [(part[key]["id"], part[key]["name"]) for part in parts if key in part]

    turns = [(each["role"], each["parts"]) for each in body["contents"]]
    _alternate(turns, "model")
    _pair(
        turns,
        lambda parts: ids(parts, "functionCall"),
        lambda parts: ids(parts, "functionResponse"),
    )
    assert turns[-1][0] == "user"
    for _, parts in turns:
        assert all(part.get("text") != "" or "thoughtSignature" in part for part in parts)
        calls = [part for part in parts if "functionCall" in part]
        assert not calls or calls[0]["thoughtSignature"]
    functions = [each for group in body.get("tools", ()) for each in group["functionDeclarations"]]
    _functions([(each, "parametersJsonSchema") for each in functions], r"[a-zA-Z_][\w.:-]{0,63}")
    config = body.get("generationConfig", {})
    assert len(config.get("stopSequences", ())) <= 5
    if body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "ANY":
        assert "responseMimeType" not in config


def _bedrock(body):
    def ids(blocks, key):
        return [block[key]["toolUseId"] for block in blocks if key in block]

    turns = [(each["role"], each["content"]) for each in body["messages"]]
    _alternate(turns, "assistant")
    talk = [(role, [each for each in blocks if "cachePoint" not in each]) for role, blocks in turns]
    every = _pair(
        talk, lambda blocks: ids(blocks, "toolUse"), lambda blocks: ids(blocks, "toolResult")
    )
    assert all(re.fullmatch("[a-zA-Z0-9_.:-]{1,64}", id) for id in every)
    assert not every or body["toolConfig"]["tools"]
    names = []
    for _, blocks in talk:
        assert blocks and all(block.get("text", ".").strip() for block in blocks)
        documents = [block["document"]["name"] for block in blocks if "document" in block]
        assert not documents or any("text" in block for block in blocks)
        names += documents
    assert len(set(names)) == len(names)
    specs = [
        each["toolSpec"]
        for each in body.get("toolConfig", {}).get("tools", ())
        if "toolSpec" in each
    ]
    _functions([(spec | spec["inputSchema"], "json") for spec in specs], NAME)
    config = body.get("inferenceConfig", {})
    assert 0 <= config.get("temperature", 0) <= 1 and not {"temperature", "topP"} <= config.keys()
    if (
        budget := body.get("additionalModelRequestFields", {})
        .get("thinking", {})
        .get("budget_tokens")
    ):
        assert 1024 <= budget < config["maxTokens"]


def _alternate(turns, model):
    assert turns and all(blocks for _, blocks in turns)
    assert all(role == ("user", model)[at % 2] for at, (role, _) in enumerate(turns))


def _pair(turns, calls_in, results_in):
    """Results open the message after their calls. Return all the ids."""
    waiting, every = [], []
    for _, blocks in turns:
        assert results_in(blocks) == results_in(blocks[: len(waiting)]) == waiting
        waiting = calls_in(blocks)
        every += waiting
    assert not waiting and len(set(every)) == len(every)
    return every


def _functions(found, rule):
    names = [fields["name"] for fields, _ in found]
    assert len(set(names)) == len(names) and all(re.fullmatch(rule, name) for name in names)
    for fields, key in found:
        assert fields[key]["type"] == "object" and "properties" in fields[key]
        assert not {"anyOf", "oneOf", "allOf", "$ref"} & fields[key].keys()


_CHECKS = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
