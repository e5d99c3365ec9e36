"""The target for requests: any JSON gives a request that upstream takes, or a `RequestError`."""

import json
import re
from base64 import b64encode

import dialects
from fuzz.conversations import CLIENTS, PNG, SCHEMA, UPSTREAMS, agent_turns, spelled
from fuzz.driving import dice_for
from fuzz.request_rules import check_rules

_ODD_VALUES = (None, True, 0, -1, 1.5, 2**70, "", " ", "x:/é" * 30, "\ud83d", [], [[]], {}, [{}])
_MARK = {"cache_control": {"type": "ephemeral"}}
_TREE = {"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"b": {"$ref": "#/$defs/a"}}}}}
_UNION = {"anyOf": [SCHEMA, {"type": "object", "properties": {"type": {"const": 1}}}]}
_PDF = "data:application/pdf;base64,JVBE"


def _signed(dialect):
    """As a client would send it back."""
    fields = json.dumps({"dialect": dialect, "value": "c2ln", "text": "Hm", "origin": {"id": "r"}})
    return "ssesig01" + b64encode(fields.encode()).decode()


def _rarer_fields():
    """For each dialect, more messages and more settings."""
    signatures = [*map(_signed, UPSTREAMS), "raw"]
    details = [{"type": "reasoning.encrypted", "data": each} for each in signatures]
    custom = {"name": "patch", "format": {"type": "grammar", "syntax": "lark", "definition": "a"}}
    yield (
        "chat",
        "messages",
        [
            {
                "role": "assistant",
                "content": "Hi",
                "reasoning_content": "Hm",
                "reasoning_details": details,
            },
            {"role": "developer", "content": [{"type": "text", "text": "Now", **_MARK}]},
            {
                "role": "user",
                "content": [{"type": "file", "file": {"file_data": _PDF}}],
                "images": [PNG],
            },
            {"role": "assistant", "function_call": {"name": "f", "arguments": "{"}},
            {"role": "function", "name": "f", "content": ""},
        ],
        {
            "tools": [
                {"type": "custom", "custom": custom},
                {"function": {"name": "a.b", "parameters": _UNION, "strict": True}, **_MARK},
            ],
            "tool_choice": {"type": "function", "function": {"name": "a.b"}},
            "response_format": {
                "type": "json_schema",
                "json_schema": {"schema": _TREE, "strict": True},
            },
            "reasoning_effort": "high",
            "stop": "x",
            "n": 2,
            "temperature": 1.5,
            "stream": True,
        },
    )
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}
    yield (
        "responses",
        "input",
        [
            *(
                {"type": "reasoning", "summary": [], "encrypted_content": each}
                for each in signatures
            ),
            {
                "type": "custom_tool_call",
                "call_id": "c",
                "name": "patch",
                "namespace": "n",
                "input": "a",
            },
            {"type": "custom_tool_call_output", "call_id": "c", "output": [image]},
            {"type": "web_search_call", "id": "w"},
        ],
        {
            "tools": [{"type": "namespace", "name": "n", "tools": [{"type": "custom", **custom}]}],
            "text": {
                "format": {"type": "json_schema", "name": "a", "schema": SCHEMA, "strict": True}
            },
            "reasoning": {"effort": "low"},
            "parallel_tool_calls": False,
            "max_output_tokens": 9,
        },
    )
    document = {"type": "document", "source": {"type": "text", "data": "Text"}, "title": "a.txt"}
    yield (
        "anthropic",
        "messages",
        [
            {
                "role": "assistant",
                "content": [
                    *(
                        {"type": "thinking", "thinking": "Hm", "signature": each}
                        for each in signatures
                    ),
                    {"type": "tool_use", "id": "sseid1_a-3a0", "name": "f", "input": {}, **_MARK},
                ],
            },
            {
                "role": "user",
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": "sseid1_a-3a0",
                        "content": [document],
                        "is_error": True,
                    },
                    document,
                ],
            },
        ],
        {
            "tools": [{"name": "f", "input_schema": _TREE, "strict": True}, {"type": "bash_1"}],
            "tool_choice": {"type": "auto", "disable_parallel_tool_use": True},
            "output_config": {"effort": "max", "format": {"schema": _UNION}},
            "thinking": {"type": "enabled", "budget_tokens": 2000},
            "top_k": 3,
            **_MARK,
        },
    )
    own = {"type": "OBJECT", "properties": {"a": {"type": 3, "enum": ["1"], "nullable": True}}}
    yield (
        "gemini",
        "contents",
        [
            {
                "role": "model",
                "parts": [
                    *(
                        {"text": "Hm", "thought": True, "thought_signature": each}
                        for each in signatures
                    ),
                    {"function_call": {"name": "f"}},
                ],
            },
            {"parts": [{"function_response": {"name": "f", "response": {"error": "No"}}}]},
            {"parts": [{"file_data": {"file_uri": "https://example.com/a.png"}}]},
        ],
        {
            "tools": [
                {"function_declarations": [{"name": "f", "parameters": own}], "google_search": {}}
            ],
            "tool_config": {
                "function_calling_config": {"mode": "ANY", "allowed_function_names": ["f"]}
            },
            "generation_config": {
                "response_schema": own,
                "thinking_config": {"thinking_budget": -1},
            },
        },
    )


def seeds():
    bodies = [
        spelled(each, [("user", "See", [PNG]), *agent_turns(n)]) for each in CLIENTS for n in (0, 2)
    ]
    for dialect, key, messages, settings in _rarer_fields():
        body = spelled(dialect, agent_turns(1))
        bodies += body | {key: body[key] + messages}, body | settings
        bodies.append(bodies[-2] | settings)
    return [json.dumps(body).encode() for body in bodies]


def target(data):
    """Few changes to bytes leave JSON, so the parsed body is damaged as well."""
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        return
    dice = dice_for(data)
    check_request(body)
    for _ in range(4):
        damage(body, dice)
        check_request(body)


def damage(body, dice):
    """Remove one value, or put an odd one or another of the body's in its place."""
    places, holders = [], [body]
    for holder in holders:
        if isinstance(holder, (dict, list)):
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                places.append((holder, key))
                holders.append(holder[key])
    if places:
        (holder, key), roll = dice.choice(places), dice.random()
        if roll < 0.3:
            del holder[key]
        else:
            alike = [each for each in holders if type(each) is type(holder[key])]
            holder[key] = json.loads(json.dumps(dice.choice(_ODD_VALUES if roll < 0.7 else alike)))


def check_request(body):
    before = json.dumps(body)
    for client in CLIENTS:
        for upstream in UPSTREAMS:
            try:
                request = dialects.translate_request(body, client, to=upstream)
            except dialects.RequestError as error:
                assert error.field and error.failure.http_status == 400
                str(error).encode()
                continue
            assert re.fullmatch(r"(/[\w.%~:-]+){2,3}(\?alt=sse)?", request.path, re.ASCII)
            assert request == dialects.translate_request(body, client, to=upstream)
            if upstream != client:
                check_rules(upstream, request.body)
    assert json.dumps(body) == before
