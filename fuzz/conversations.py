"""One conversation, as each dialect's client would send it, and the recorded requests.

A turn is ("user", text, images), ("assistant", text, calls) or ("results", [(call, text), …]).
A call is (id, name, arguments), and an image is a PNG in base64.
"""

import gzip
import json
from functools import cache

from dialects._json.values import dump
from fuzz.cases import RECORDED

CLIENTS = ("chat", "responses", "anthropic", "gemini")
UPSTREAMS = (*CLIENTS, "bedrock")
RECORDED_REQUESTS = RECORDED.with_name("requests") / "requests.jsonl.gz"
NO_REQUESTS = "the recorded requests are not in ../shared/requests"
PNG = "iVBORw0KGgo+/A=="
SCHEMA = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "type": {"type": "integer", "minimum": 1}},
    "required": ["title"],
}


@cache
def recorded():
    if not RECORDED_REQUESTS.exists():
        return []
    with gzip.open(RECORDED_REQUESTS) as lines:
        return [each for each in map(json.loads, lines) if each["dialect"] in CLIENTS]


def spelled(dialect, turns, system="Be brief.", tools=("look",)):
    functions = [{"name": name, "description": f"It can {name}."} for name in tools]
    return _SPELLERS[dialect](turns, system, functions)


def _compact(value):
    return dump(value).decode()


def _chat(turns, system, functions):
    messages = [{"role": "system", "content": system}]
    for role, said, *more in turns:
        if role == "results":
            messages += [
                {"role": "tool", "tool_call_id": call[0], "content": text} for call, text in said
            ]
        elif role == "user":
            urls = [{"url": f"data:image/png;base64,{data}"} for data in more[0]]
            images = [{"type": "image_url", "image_url": url} for url in urls]
            content = [{"type": "text", "text": said}, *images] if images else said
            messages.append({"role": role, "content": content})
        else:
            calls = [
                {
                    "id": id,
                    "type": "function",
                    "function": {"name": name, "arguments": _compact(value)},
                }
                for id, name, value in more[0]
            ]
            messages.append(
                {"role": role, "content": said} | ({"tool_calls": calls} if calls else {})
            )
    tools = [{"type": "function", "function": each | {"parameters": SCHEMA}} for each in functions]
    return {"model": "m", "messages": messages, "tools": tools}


def _responses(turns, system, functions):
    items = []
    for role, said, *more in turns:
        if role == "results":
            items += [
                {"type": "function_call_output", "call_id": call[0], "output": text}
                for call, text in said
            ]
        elif role == "user":
            images = [
                {"type": "input_image", "image_url": f"data:image/png;base64,{data}"}
                for data in more[0]
            ]
            items.append({"role": role, "content": [{"type": "input_text", "text": said}, *images]})
        else:
            items.append(
                {
                    "type": "message",
                    "role": role,
                    "content": [{"type": "output_text", "text": said}],
                }
            )
            items += [
                {
                    "type": "function_call",
                    "call_id": id,
                    "name": name,
                    "arguments": _compact(value),
                }
                for id, name, value in more[0]
            ]
    tools = [{"type": "function", **each, "parameters": SCHEMA} for each in functions]
    return {"model": "m", "instructions": system, "input": items, "tools": tools}


def _anthropic(turns, system, functions):
    messages = []
    for role, said, *more in turns:
        if role == "results":
            blocks = [
                {"type": "tool_result", "tool_use_id": call[0], "content": text}
                for call, text in said
            ]
        elif role == "user":
            sources = [
                {"type": "base64", "media_type": "image/png", "data": data} for data in more[0]
            ]
            blocks = [{"type": "text", "text": said}]
            blocks += [{"type": "image", "source": source} for source in sources]
        else:
            blocks = [{"type": "text", "text": said}]
            blocks += [
                {"type": "tool_use", "id": id, "name": name, "input": value}
                for id, name, value in more[0]
            ]
        messages.append({"role": role.replace("results", "user"), "content": blocks})
    tools = [each | {"input_schema": SCHEMA} for each in functions]
    return {
        "model": "m",
        "max_tokens": 4096,
        "system": system,
        "messages": messages,
        "tools": tools,
    }


def _gemini(turns, system, functions):
    contents = []
    for role, said, *more in turns:
        if role == "results":
            parts = [
                {"functionResponse": {"id": id, "name": name, "response": {"output": text}}}
                for (id, name, _), text in said
            ]
        elif role == "user":
            parts = [{"text": said}]
            parts += [{"inlineData": {"mimeType": "image/png", "data": data}} for data in more[0]]
        else:
            parts = [{"text": said}]
            parts += [
                {"functionCall": {"id": id, "name": name, "args": value}}
                for id, name, value in more[0]
            ]
        contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
    tools = [
        {"functionDeclarations": [each | {"parametersJsonSchema": SCHEMA} for each in functions]}
    ]
    system = {"parts": [{"text": system}]}
    return {"model": "m", "systemInstruction": system, "contents": contents, "tools": tools}


_SPELLERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}


def agent_turns(count, result="Found it.\n"):
    """A question, and then `count` calls with their results."""
    turns = [("user", "Look around.", [])]
    for number in range(count):
        call = (f"call_{number}", "look", {"title": f"place {number}", "type": number})
        turns += ("assistant", f"Step {number}.", [call]), ("results", [(call, result)])
    return turns
