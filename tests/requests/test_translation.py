"""Content, settings and refusals, case by case."""

import json

import pytest

import dialects
from dialects import RequestError, translate_request
from fuzz.conversations import CLIENTS, PNG, SCHEMA, UPSTREAMS, agent_turns, spelled
from fuzz.request_rules import check_rules
from tests.requests.content import content_of
from tests.support.relaying import codes

HI = {"role": "user", "content": "Hi"}
CALL = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
CALLING = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Seen."}
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
MARK = {"cache_control": {"type": "ephemeral"}}
others_than_chat = pytest.mark.parametrize("to", UPSTREAMS[1:])


def sent(client, to, **fields):
    request = translate_request(spelled(client, agent_turns(0)) | fields, client, to=to)
    check_rules(to, request.body)
    return request


def at(value, path):
    for key in path.split("."):
        value = value[int(key)] if key.isdigit() else value.get(key, {})
    return value


@pytest.mark.parametrize(
    ("to", "path", "streamed_path"),
    [
        ("chat", "/v1/chat/completions", None),
        ("responses", "/v1/responses", None),
        ("anthropic", "/v1/messages", None),
        (
            "gemini",
            "/v1beta/models/a%2Fb%3F%23%0A:generateContent",
            ":streamGenerateContent?alt=sse",
        ),
        ("bedrock", "/model/a%2Fb%3F%23%0A/converse", "/converse-stream"),
    ],
)
def test_the_path_and_headers(to, path, streamed_path):
    body = {"contents": [{"parts": [{"text": "Hi"}]}]}
    plain = translate_request(body, "gemini", to=to, model="a/b?#\n")
    assert (plain.path, plain.streaming) == (path, False)
    assert ("anthropic-version" in plain.headers) == (to == "anthropic")
    streamed = translate_request(
        body, "gemini", to=to, path="/v1/models/g-3:streamGenerateContent?alt=sse"
    )
    assert streamed.streaming and streamed.path.endswith(streamed_path or path)
    assert "g-3" in streamed.path or streamed.body["model"] == "g-3"


@others_than_chat
@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "content": "Seen."}, HI, HI],
        [{"role": "system", "content": "Seen."}],
        [HI, CALLING, HI, {"role": "system", "content": "Now"}, RESULT],
        [HI, RESULT],
        [HI, CALLING, RESULT, RESULT, CALLING, RESULT],
        [HI, CALLING, {"role": "user", "content": "Seen."}],
        [HI, {"role": "assistant", "content": " "}, {"role": "user", "content": "Seen."}],
        [HI, {"role": "assistant", "content": "Seen. "}],
        [HI, {"role": "assistant", "content": "Seen."}, {"role": "user", "content": ""}],
    ],
)
def test_an_untidy_history_is_put_in_order(to, messages):
    assert "Seen." in json.dumps(sent("chat", to, messages=messages, tools=None).body)


@pytest.mark.parametrize("to", ["chat", "responses", "gemini", "bedrock"])
def test_an_image_inside_a_failed_result_is_kept(to):
    body = spelled("anthropic", agent_turns(1))
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    body["messages"][-1]["content"][0] |= {"content": [image], "is_error": True}
    request = sent("anthropic", to, **body)
    assert content_of(request.body).images == content_of(body).images
    assert '"error"' in json.dumps(request.body).lower()


def test_geminis_results_are_paired_by_name_and_order():
    calls = [{"function_call": {"name": name, "args": {"a_b": n}}} for n, name in enumerate("fgf")]
    results = [
        {"function_response": {"name": name, "response": {"output": name + n}}}
        for name, n in ("g1", "f0", "f2")
    ]
    contents = [{"parts": {"text": "Hi"}}, {"role": "model", "parts": calls}, {"parts": results}]
    _, _, calling, *answers = sent("gemini", "chat", contents=contents).body["messages"]
    assert [each["content"] for each in answers] == ["f0", "g1", "f2"]
    assert calling["tool_calls"][2]["function"]["arguments"] == '{"a_b":2}'


def test_some_tools_may_be_allowed():
    tools = [{"type": "function", "function": {"name": name}} for name in "ab"]
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": tools[:1]}}
    there = sent("chat", "responses", tools=tools, tool_choice=choice).body
    assert there["tool_choice"]["tools"] == [{"type": "function", "name": "a"}]
    assert translate_request(there, "responses", to="chat").body["tool_choice"] == choice


def test_geminis_tool_choice_may_be_a_number():
    config = {"function_calling_config": {"mode": 2}}
    assert sent("gemini", "chat", tool_config=config).body["tool_choice"] == "required"


def test_geminis_own_schema_becomes_json_schema():
    properties = {
        "type": {"type": "STRING", "nullable": True, "enum": ["A"], "format": "enum"},
        "max_items": {"type": 5, "max_items": "3", "items": {"any_of": [{"type": "INTEGER"}]}},
    }
    own = {"type": "OBJECT", "properties": properties, "property_ordering": ["type"]}
    request = sent(
        "gemini", "chat", tools=[{"function_declarations": [{"name": "f", "parameters": own}]}]
    )
    assert at(request.body, "tools.0.function.parameters.properties") == {
        "type": {"type": ["string", "null"], "enum": ["A", None]},
        "max_items": {"type": "array", "maxItems": 3, "items": {"anyOf": [{"type": "integer"}]}},
    }


FORCED = {"tool_choice": {"type": "function", "function": {"name": "look"}}}
CLOSED = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
FORMAT = {
    "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": CLOSED}}
}


@pytest.mark.parametrize(
    ("fields", "to", "path", "value"),
    [
        (FORCED, "responses", "tool_choice", {"type": "function", "name": "look"}),
        (FORCED, "anthropic", "tool_choice", {"type": "tool", "name": "look"}),
        (FORCED, "gemini", "toolConfig.functionCallingConfig.allowedFunctionNames", ["look"]),
        (FORCED, "bedrock", "toolConfig.toolChoice", {"tool": {"name": "look"}}),
        (FORCED | {"reasoning_effort": "low"}, "anthropic", "thinking", {}),
        ({"tool_choice": "required"}, "anthropic", "tool_choice.type", "any"),
        ({"tool_choice": "none"}, "gemini", "toolConfig.functionCallingConfig.mode", "NONE"),
        (
            {"tool_choice": "none"},
            "bedrock",
            "system.1.text",
            "Do not call any tool in this answer.",
        ),
        (
            {"parallel_tool_calls": False},
            "anthropic",
            "tool_choice.disable_parallel_tool_use",
            True,
        ),
        (FORMAT, "responses", "text.format.schema", CLOSED),
        (
            FORMAT,
            "anthropic",
            "output_config.format.schema",
            CLOSED | {"additionalProperties": False},
        ),
        (FORMAT, "gemini", "generationConfig.responseJsonSchema", CLOSED),
        (FORMAT, "bedrock", "outputConfig.textFormat.type", "json_schema"),
        ({"reasoning_effort": "high"}, "responses", "reasoning.effort", "high"),
        ({"reasoning_effort": "high"}, "anthropic", "thinking.budget_tokens", 6144),
        ({"reasoning_effort": "high", "max_tokens": 1024}, "anthropic", "thinking", {}),
        (
            {"reasoning_effort": "none"},
            "gemini",
            "generationConfig.thinkingConfig.thinkingBudget",
            0,
        ),
        ({}, "anthropic", "max_tokens", 8192),
        ({"max_completion_tokens": 7}, "bedrock", "inferenceConfig.maxTokens", 7),
        ({"stop": "x"}, "anthropic", "stop_sequences", ["x"]),
        ({"temperature": 0}, "gemini", "generationConfig.temperature", 0),
        ({"temperature": 2}, "anthropic", "temperature", 1),
        ({"n": 2}, "gemini", "generationConfig.candidateCount", 2),
        ({}, "gemini", "tools.0.functionDeclarations.0.parametersJsonSchema", SCHEMA),
        (
            {"messages": [HI | MARK]},
            "anthropic",
            "messages.0.content.0.cache_control.type",
            "ephemeral",
        ),
        ({"messages": [HI | MARK] * 6}, "anthropic", "messages.0.content.1.cache_control", {}),
        ({"messages": [HI | MARK]}, "bedrock", "messages.0.content.1.cachePoint.type", "default"),
    ],
)
def test_a_setting_goes_where_the_target_has_it(fields, to, path, value):
    assert at(sent("chat", to, **fields).body, path) == value


@pytest.mark.parametrize(
    ("client", "fields", "to", "code", "named"),
    [
        ("chat", {"logit_bias": {"1": 1}}, "gemini", "setting", "logit_bias"),
        ("chat", {"a\nb": 1}, "gemini", "setting", "a\\nb"),
        ("chat", {"stop": "x"}, "responses", "setting", "stop"),
        ("chat", {"n": 2}, "anthropic", "setting", "(n)"),
        ("chat", {"response_format": {"type": "json_object"}}, "anthropic", "constraint", "format"),
        ("chat", {"reasoning_effort": "default", "max_tokens": -1}, "gemini", "setting", "effort"),
        ("anthropic", {"top_k": 3}, "chat", "setting", "top_k"),
        ("anthropic", MARK, "chat", "cache-mark", ""),
        ("responses", {"tools": [{"type": "web_search"}]}, "chat", "tool", "web_search"),
        ("gemini", {"tools": [{"google_search": {}}]}, "chat", "tool", "googleSearch"),
    ],
)
def test_what_has_no_place_is_listed(client, fields, to, code, named):
    [fault] = sent(client, to, **fields).dropped
    assert fault.code == f"dropped-{code}" and named in fault.message


@others_than_chat
def test_a_recursive_schema_is_kept_and_not_expanded(to):
    tree = {"type": "object", "properties": {"kids": {"items": {"$ref": "#/$defs/a"}}}}
    schema = {"$ref": "#/$defs/a", "$defs": {"a": tree}}
    function = {"name": "f", "parameters": schema, "strict": True}
    request = sent("chat", to, tools=[{"function": function}])
    assert json.dumps(request.body).count("kids") == 2 and '"strict": true' not in json.dumps(
        request.body
    )
    assert codes(request.dropped)


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"items": value}
    return value


def showing(part):
    return {"messages": [{"role": "user", "content": [part]}]}


@pytest.mark.parametrize(
    ("client", "fields", "to", "field"),
    [
        (
            "chat",
            {"messages": [HI, {"role": "user", "content": 3}]},
            "gemini",
            "messages[1].content",
        ),
        ("chat", {"messages": [{"role": "king"}]}, "gemini", "messages[0].role"),
        ("chat", {"messages": []}, "gemini", "messages"),
        ("chat", {"model": None}, "gemini", "model"),
        ("chat", {"model": ".."}, "bedrock", "model"),
        ("chat", {"temperature": "hot"}, "gemini", "temperature"),
        ("chat", {"temperature": float("nan")}, "gemini", "temperature"),
        ("chat", FORCED | {"tools": None}, "gemini", "tool_choice"),
        (
            "chat",
            showing(IMAGE | {"image_url": "https://example.com/a"}),
            "bedrock",
            "messages[0].content[0]",
        ),
        (
            "chat",
            showing(IMAGE | {"image_url": "file:///a.png"}),
            "gemini",
            "messages[0].content[0]",
        ),
        ("chat", showing({"type": "hologram"}), "gemini", "messages[0].content[0].type"),
        ("chat", {"extra": nested(300)}, "chat", "extra.items"),
        ("chat", {"extra": nested(100_000)}, "gemini", "extra.items"),
        ("responses", {"previous_response_id": "r"}, "chat", "previous_response_id"),
        ("responses", {"tool_choice": {"type": "web_search"}}, "chat", "tool_choice"),
        ("gemini", {"cached_content": "c"}, "chat", "cachedContent"),
    ],
)
def test_a_refusal_names_the_field(client, fields, to, field):
    with pytest.raises(RequestError) as caught:
        sent(client, to, **fields)
    error = caught.value
    assert error.field.startswith(field) and str(error).startswith(error.field)
    assert error.failure.http_status == 400
    assert field in json.dumps(dialects.get(client).error_body(error.failure))


def test_a_request_past_the_size_limit_is_refused():
    with pytest.raises(RequestError, match="size limit"):
        sent("chat", "gemini", messages=[{"role": "user", "content": "a" * 2**26}])


@pytest.mark.parametrize("client", CLIENTS)
def test_a_schema_just_within_the_depth_limit_is_translated(client):
    text = json.dumps(spelled(client, agent_turns(0))).replace("parametersJsonSchema", "parameters")
    body = json.loads(text.replace('{"type": "string"}', json.dumps(nested(190))))
    assert json.dumps(translate_request(body, client, to="bedrock").body).count("items") == 190


@pytest.mark.parametrize(
    ("text", "input"),
    [('{"a": 1e999}', {"INVALID_JSON": '{"a": 1e999}'}), ('{"a": "Infinity"}', {"a": "Infinity"})],
)
def test_arguments_never_put_an_infinite_number_in_the_body(text, input):
    call = CALL | {"function": {"name": "look", "arguments": text}}
    request = sent("chat", "anthropic", messages=[HI, CALLING | {"tool_calls": [call]}, RESULT])
    assert at(request.body, "messages.1.content.0.input") == input


def test_half_a_surrogate_pair_is_replaced():
    request = sent("chat", "gemini", messages=[{"role": "user", "content": "cut \ud83d"}])
    assert at(request.body, "contents.0.parts.0.text") == "cut \ufffd"
