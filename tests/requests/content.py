"""What a request of any dialect says, found without the library's readers."""

import json
import re
from base64 import b64decode
from dataclasses import dataclass, field

_CONVERSATION = (
    *("system", "instructions", "systemInstruction", "system_instruction"),
    *("messages", "input", "contents"),
)
_REASONING = ("thinking", "redacted_thinking", "reasoning")


@dataclass
class Content:
    texts: list = field(default_factory=list)
    images: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    result_count: int = 0
    tools: set = field(default_factory=set)
    is_ordinary: bool = True
    """It has only text, inline images, function tools, calls, results and reasoning."""


def content_of(body):
    found = Content()
    for key in _CONVERSATION:
        _visit(body.get(key), found)
    tools = body.get("tools") or body.get("functions") or body.get("toolConfig", {}) or []
    for tool in tools.get("tools", []) if isinstance(tools, dict) else tools:
        declared = tool.get("functionDeclarations") or tool.get("function_declarations")
        for each in declared or [tool.get("function") or tool.get("toolSpec") or tool]:
            is_function = tool.get("type") in (None, "function") or "input_schema" in tool
            if is_function and "name" in each:
                found.tools.add(each["name"])
            else:
                found.is_ordinary = False
    stored = ("previous_response_id", "conversation", "prompt", "cachedContent", "container")
    found.is_ordinary &= not any(map(body.get, stored))
    return found


def _visit(node, found):
    if isinstance(node, str):
        found.texts += [node.strip()] if node.strip() else []
    elif isinstance(node, list):
        for each in node:
            _visit(each, found)
    elif isinstance(node, dict) and node.get("type") not in _REASONING and not node.get("thought"):
        _visit_object({key.replace("_", "").lower(): value for key, value in node.items()}, found)


def _visit_object(node, found):
    kind = node.get("type")
    call = node.get("function") or node.get("functioncall") or node.get("tooluse")
    if call := call or (node if kind in ("tool_use", "function_call") else None):
        arguments = call.get("args") or call.get("input") or _parsed(call.get("arguments"))
        found.calls.append((call["name"], arguments))
    if result := node.get("functionresponse"):
        found.result_count += 1
        _visit([each for each in result.get("response", {}).values() if type(each) is str], found)
        _visit(result.get("parts"), found)
    is_result = kind in ("tool_result", "function_call_output") or "toolresult" in node
    found.result_count += is_result or node.get("role") in ("tool", "function")
    if kind in ("image", "image_url", "input_image") or node.keys() & {"image", "inlinedata"}:
        _visit_image(node, found)
    elif kind in (None, "message", "text", "input_text", "output_text") or is_result:
        found.is_ordinary &= not node.keys() & {"filedata", "executablecode", "toolcall"}
        for key in ("text", "content", "parts", "output", "toolcalls", "toolresult"):
            _visit(node.get(key), found)
    elif not call:
        found.is_ordinary = False


def _parsed(arguments):
    try:
        return json.loads(arguments or "{}") or {}
    except ValueError:
        return {"INVALID_JSON": arguments}


def _visit_image(node, found):
    source = (
        node.get("imageurl")
        or node.get("inlinedata")
        or node.get("image", node).get("source")
        or {}
    )
    url = source if type(source) is str else source.get("url", "")
    data = url.partition(";base64,")[2] if url else source.get("data") or source.get("bytes")
    if data and "image" in (url or source.get("mimeType") or source.get("mime_type") or "image"):
        found.images.append(b64decode(data + "==", b"-_"))
    else:
        found.is_ordinary = False


def assert_nothing_lost(came, sent):
    text = "\n".join(sent.texts)
    for each in came.texts:
        assert each in text or json.dumps(each, ensure_ascii=False)[1:-1] in text
    assert [image for image in came.images if image not in sent.images] == []
    assert came.calls == [(_declared(name), input) for name, input in sent.calls]
    assert came.result_count == sent.result_count
    assert came.tools <= set(map(_declared, sent.tools))


def _declared(name):
    """Gemini takes no name that starts with a digit."""
    return re.sub(r"^_(\d\w*)_[0-9a-f]{12}$", r"\1", name)
