"""Requests that the client's own API takes, and that upstream would refuse if merely respelled."""

import json

import pytest

from dialects import translate_request
from fuzz.conversations import PNG, UPSTREAMS
from tests.requests import sdk_types
from tests.requests.test_translation import FORCED, FORMAT, HI, at, sent, showing
from tests.requests.test_way_back import question, said_by, turn
from tests.support.relaying import codes

CLAUDES = ["anthropic", "bedrock"]


@pytest.mark.parametrize(
    ("temperature", "top_p", "kept"),
    [(0.2, 0.9, {"temperature": 0.2}), (1, 0.5, {"top_p": 0.5}), (1, 1, {"temperature": 1})],
)
def test_claude_gets_the_one_of_temperature_and_top_p_that_says_more(temperature, top_p, kept):
    request = sent("chat", "anthropic", temperature=temperature, top_p=top_p)
    assert request.body.items() >= kept.items()
    assert codes(request.dropped) == ["dropped-setting"]


@pytest.mark.parametrize("to", UPSTREAMS[1:])
def test_a_penalty_of_zero_is_no_setting(to):
    request = sent("chat", to, presence_penalty=0, frequency_penalty=0.0)
    assert (request.body, request.dropped) == (sent("chat", to).body, [])


@pytest.mark.parametrize("to", ["chat", "responses"])
def test_thinking_turned_off_asks_for_no_effort(to):
    request = sent("anthropic", to, thinking={"type": "disabled"})
    assert request.body == sent("anthropic", to).body
    assert codes(request.dropped) == ["dropped-setting"]


@pytest.mark.parametrize("kind", [None, "adaptive", "between_tools"])
def test_claudes_own_effort_reaches_bedrock_without_a_budget(kind):
    body = sent(
        "anthropic", "bedrock", output_config={"effort": "low"}, thinking={"type": kind}
    ).body
    assert body["outputConfig"] == {"effort": "low"}
    thinking = at(body, "additionalModelRequestFields.thinking")
    assert thinking == ({"type": kind} if kind == "adaptive" else {})


@pytest.mark.parametrize(("asked", "budget"), [(100, 512), (31999, 24576)])
def test_geminis_budget_is_one_that_every_model_takes(asked, budget):
    request = sent("chat", "gemini", reasoning={"max_tokens": asked})
    assert at(request.body, "generationConfig.thinkingConfig.thinkingBudget") == budget
    assert codes(request.dropped) == ["dropped-setting"]


def test_gemini_is_told_the_format_in_words_beside_a_forced_call():
    request = sent("chat", "gemini", **FORCED, **FORMAT)
    assert '"title"' in at(request.body, "systemInstruction.parts.1.text")
    assert codes(request.dropped) == ["dropped-constraint"]


@pytest.mark.parametrize("to", CLAUDES)
def test_an_image_follows_a_failed_result(to):
    image = {"inlineData": {"mimeType": "image/png", "data": PNG}}
    result = {"name": "look", "response": {"error": "No."}, "parts": [image]}
    contents = [
        {"parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "look"}}]},
        {"parts": [{"functionResponse": result}]},
    ]
    result, _, shown = sent("gemini", to, contents=contents).body["messages"][-1]["content"]
    assert "No." in str(result) and PNG not in str(result) and PNG in str(shown)


@pytest.mark.parametrize("to", CLAUDES)
def test_an_image_is_called_what_it_is(to):
    image = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{PNG}"}}
    text = json.dumps(sent("chat", to, **showing(image)).body)
    assert 'png"' in text and "jpeg" not in text


@pytest.mark.parametrize("to", CLAUDES)
def test_an_answer_that_was_cut_while_it_thought_is_left_out(to):
    [said] = said_by(to, 0)
    del said["content"][-1]
    body = turn(question("responses"), "responses", to, [said])
    body["input"].append({"role": "user", "content": "Go on."})
    request = translate_request(body, "responses", to=to)
    assert [message["role"] for message in request.body["messages"]] == ["user"]
    assert codes(request.dropped) == ["dropped-reasoning"]


def test_a_long_cache_mark_does_not_follow_a_short_one():
    marks = [{"type": "ephemeral", "ttl": ttl} for ttl in ("1h", "5m", "1h")]
    request = sent("chat", "anthropic", messages=[HI | {"cache_control": each} for each in marks])
    blocks = request.body["messages"][0]["content"]
    assert [block["cache_control"].get("ttl") for block in blocks] == ["1h", None, None]
    assert codes(request.dropped) == ["dropped-cache-mark"]


def test_claude_enforces_only_as_many_unions_as_it_can_compile():
    def schema(count):
        properties = {f"p{n}": {"type": ["string", "null"]} for n in range(count)}
        return {"type": "object", "properties": properties, "required": [*properties]}

    def body(in_output):
        functions = [{"name": name, "parameters": schema(8), "strict": True} for name in "ab"]
        format = {"type": "json_schema", "json_schema": {"schema": schema(in_output)}}
        tools = [{"function": each} for each in functions]
        return sent("chat", "anthropic", tools=tools, response_format=format).body

    assert ["strict" in tool for tool in body(1)["tools"]] == [True, False]
    assert ["strict" in tool for tool in body(8)["tools"]] == [False, False]
    assert "output_config" not in body(16) and "p15" in str(body(16)["system"])


@pytest.mark.parametrize("to", [each for each in UPSTREAMS if each != "responses"])
def test_the_calls_of_openais_tools_that_the_client_ran_are_kept(to):
    screenshot = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{PNG}"}
    items = [
        HI,
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls -1"]}},
        {"type": "shell_call_output", "call_id": "a", "output": [{"stdout": "one.py"}]},
        {"type": "local_shell_call", "call_id": "b", "action": {"command": ["pwd"]}},
        {"type": "local_shell_call_output", "id": "b", "output": "/home"},
        {"type": "apply_patch_call", "call_id": "c", "operation": {"path": "two.py"}},
        {"type": "apply_patch_call_output", "call_id": "c", "status": "failed"},
        {"type": "computer_call", "call_id": "d", "action": {"type": "click"}},
        {"type": "computer_call_output", "call_id": "d", "output": screenshot},
    ]
    body = sent("responses", to, input=items).body
    sdk_types.check(to, body)
    text = json.dumps(body)
    assert "not run" not in text
    for word in ("ls -1", "one.py", "pwd", "/home", "two.py", "failed", "click", PNG):
        assert word in text


@pytest.mark.parametrize("name", ["qwen/qwen3:8b", "qwen%2Fqwen3%3A8b"])
def test_a_gemini_client_may_name_a_model_with_a_slash(name):
    body, path = {"contents": {"parts": {"text": "Hi"}}}, f"/v1beta/models/{name}:generateContent"
    assert translate_request(body, "gemini", to="chat", path=path).body["model"] == "qwen/qwen3:8b"
