"""What the strictest client of each dialect demands of a stream. Shares no code with mend.

`check` raises `AssertionError` at the first breach. With `ours`, the stream is one that we wrote
from nothing, and so it is also held to what clients only prefer: one block at a time, every
closing event, rising sequence numbers.
"""

import base64
import json

from fuzz import binary, reference


def check(dialect, data, *, ours=False):
    assert not data.startswith(b"\xef\xbb\xbf"), "a BOM"
    events = binary.events(dialect, data) if dialect in binary.BINARY else reference.events(data)
    _CHECKS[dialect](events, data, ours)


def _parsed(data):
    event = json.loads(data)
    assert type(event) is dict, "a payload is no object"
    json.dumps(event, ensure_ascii=False).encode()  # raises on half a surrogate pair
    assert not event.get("error"), "a failure"
    return event


def _is_index(value, limit):
    return type(value) is int and 0 <= value < limit


def _before_done(events):
    payloads = [payload for _, payload, _ in events]
    done = [number for number, payload in enumerate(payloads) if payload.startswith("[DONE]")]
    assert done, "no [DONE]"
    return payloads[: done[0]]


def _completions(events, data, ours):
    finished, ids = {}, set()
    for chunk in map(_parsed, _before_done(events)):
        assert type(chunk["choices"]) is list
        if chunk["choices"] or chunk.get("usage") or ours:
            assert chunk["object"] == "text_completion", "the object"
        assert type(chunk.get("usage") or {}) is dict, "the usage"
        ids |= {chunk["id"]} if chunk.get("id") and type(chunk["id"]) is str else set()
        if ours:
            assert chunk["id"] and (type(chunk["created"]), type(chunk["model"])) == (int, str)
        for choice in chunk["choices"]:
            index, reason = choice["index"], choice.get("finish_reason")
            assert (type(index), type(choice["text"])) == (int, str), "a choice's index or text"
            if ours:
                assert not finished.get(index), "more after the finish reason"
                assert reason in (None, "stop", "length", "content_filter"), "the finish reason"
            finished[index] = reason or finished.get(index)
    assert len(ids) <= 1, "the id changes"
    assert finished and all(type(reason) is str for reason in finished.values()), "no finish reason"


def _chat(events, data, ours):
    choices, ids, usage = [], set(), None
    for chunk in map(_parsed, _before_done(events)):
        assert type(chunk["choices"]) is list
        if chunk.get("object") != "chat.completion.chunk":
            assert not (chunk["choices"] or chunk.get("usage") or ours), "the SDK would skip it"
            continue
        ids |= {chunk["id"]} if chunk.get("id") and type(chunk["id"]) is str else set()
        assert chunk.get("usage") or not usage, "usage is erased"
        usage = chunk.get("usage")
        for choice in chunk["choices"]:
            assert _is_index(choice["index"], len(choices) + 1), "a choice's index"
            is_new = choice["index"] == len(choices)
            if is_new:
                choices.append({"calls": [], "lists": set(), "finish": None})
            assert bool(choice["delta"].get("role")) == is_new, "the role must come once, first"
            _chat_delta(choice["delta"], state := choices[choice["index"]])
            state["finish"] = choice.get("finish_reason") or state["finish"]
    assert len(ids) <= 1, "the id changes"
    assert choices and all(type(choice["finish"]) is str for choice in choices), "no finish reason"
    for call in (call for choice in choices for call in choice["calls"]):
        assert call["name"] and (call["id"] or not ours), "a call has no name or id"


def _chat_delta(delta, state):
    for key in ("content", "refusal", "reasoning", "reasoning_content"):
        assert delta.get(key) is None or type(delta[key]) is str, key
    for key, entries in delta.items():
        if type(entries) is list and entries:
            unindexed = any(type(entry) is dict and "index" not in entry for entry in entries)
            assert not (unindexed and key in state["lists"]), "a second list with no indexes"
            state["lists"].add(key)
    calls = state["calls"]
    for fragment in delta.get("tool_calls") or ():
        assert _is_index(fragment["index"], len(calls) + 1), "a call's index"
        if fragment["index"] == len(calls):
            assert type(fragment[fragment["type"]]) is dict, "a call's type"
            calls.append({"id": "", "name": "", "type": fragment["type"]})
        call = calls[fragment["index"]]
        assert fragment.get("type", call["type"]) == call["type"], "a call's type changes"
        body = fragment.get(call["type"]) or {}
        assert not (fragment.get("id") and call["id"]), "a call's id is repeated"
        assert type(body.get("arguments" if call["type"] == "function" else "input") or "") is str
        call["id"] += fragment.get("id") or ""
        call["name"] += body.get("name") or ""


_HOMES = {
    "text_delta": ("text", "text"),
    "citations_delta": ("text", None),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("thinking", "signature"),
    "input_json_delta": ("tool_use", "partial_json"),
}


def _anthropic(events, data, ours):
    blocks, unstopped, reason = None, set(), None
    filled = set()  # the blocks that have had a signature, or some JSON
    for name, payload, _ in events:
        event = _parsed(payload)
        kind, index = event["type"], event.get("index")
        assert name == kind, "the event's name"
        if kind == "message_start":
            assert blocks is None, "a second start"
            assert event["message"]["usage"], "no usage"
            blocks = [block["type"] for block in event["message"]["content"]]
        elif kind == "content_block_start":
            block = event["content_block"]
            assert type(index) is int and index == len(blocks), "a start's index"
            assert not (ours and unstopped), "blocks overlap"
            if block["type"] in ("text", "thinking"):
                assert type(block[block["type"]]) is str
            if block["type"] == "tool_use":
                assert block["name"] and block["input"] is not None
            blocks.append(block["type"])
            unstopped.add(index)
            filled.discard(index)
        elif kind == "content_block_delta":
            assert _is_index(index, len(blocks)), "Content block not found"
            home, key = _HOMES.get(event["delta"]["type"], ("", None))
            # What cannot open a block of its own is better late than lost.
            may_be_late = not ours and key not in ("text", "thinking")
            assert index in unstopped or may_be_late, "a delta after its stop"
            assert blocks[index].endswith(home), "a delta in the wrong block"
            value = event["delta"][key] if key else ""
            assert type(value) is str
            if key == "signature":
                assert value or index not in filled, "a signature is erased"
            elif key == "partial_json":
                assert index in filled or not value.isspace(), "the JSON so far is only blanks"
            if value and key in ("signature", "partial_json"):
                filled.add(index)
        elif kind == "content_block_stop":
            assert type(index) is int and index in unstopped, "a stop of nothing"
            unstopped.remove(index)
            if event.get("incomplete"):
                del blocks[index]
        elif kind == "message_delta":
            assert blocks is not None and event["usage"]["output_tokens"] is not None
            assert event["delta"].get("stop_reason") or not reason, "the stop reason is erased"
            reason = event["delta"].get("stop_reason")
        elif kind == "message_stop":
            assert blocks is not None and not unstopped, "a block is not stopped"
            assert reason or not ours, "no stop reason"
            return
    raise AssertionError("no message_stop")


_PARTS = {
    "output_text": ("message", "content", "output_text"),
    "refusal": ("message", "content", "refusal"),
    "reasoning_summary_text": ("reasoning", "summary", "summary_text"),
    "function_call_arguments": ("function_call", None, None),
    "custom_tool_call_input": ("custom_tool_call", None, None),
}
_NEEDED = {"message": ("role", "content"), "reasoning": ("summary",)}
_NEEDED |= {"function_call": ("arguments",), "custom_tool_call": ("input",)}


def _responses(events, data, ours):
    items, undone, id, number = [], set(), None, -1
    for name, payload, _ in events:
        event = _parsed(payload)
        kind, index = event["type"].removeprefix("response."), event.get("output_index")
        kind = kind if event["type"].startswith("response.") else "unknown"
        assert (id is None) == (kind == "created"), "response.created must come once, first"
        if ours:
            assert name == event["type"], "the event's name"
            assert event["sequence_number"] == (number := number + 1), "a sequence number"
        if kind == "created":
            id = event["response"]["id"]
            assert type(id) is str and not event["response"].get("output")
        elif kind in ("in_progress", "queued"):
            assert event["response"]["id"] == id, "the id changes"
        elif kind in ("completed", "incomplete"):
            assert event["response"]["id"] == id, "the id changes"
            return _responses_end(event["response"], items, undone, ours)
        elif kind == "output_item.added":
            assert type(index) is int and index == len(items), "an item's index"
            assert not (ours and undone), "items overlap"
            items.append(_item(event["item"]))
            undone.add(index)
        elif kind == "output_item.done":
            assert type(index) is int and index in undone, "a done of nothing"
            undone.remove(index)
            for key in ("type", "id", "call_id"):
                first = items[index].get(key)
                assert _item(event["item"]).get(key) == first or not (first and type(first) is str)
        elif kind in ("content_part.added", "reasoning_summary_part.added"):
            key = "content" if kind.startswith("content") else "summary"
            assert index in undone, "a part outside its item"
            parts = items[index][key] = items[index].get(key) or []
            assert event[f"{key}_index"] == len(parts) or items[index]["type"] != "message"
            parts.append(event["part"])
        elif (channel := kind.rpartition(".")[0]) in _PARTS and kind.endswith(".delta"):
            _responses_delta(event, items, undone, *_PARTS[channel])
    raise AssertionError("no terminal event")


def _item(item):
    for key in _NEEDED.get(item["type"], ()):
        assert item.get(key) is not None, f"Codex drops an item with no {key}"
    return item


def _responses_delta(event, items, undone, home, parts, part):
    assert type(event["output_index"]) is int and event["output_index"] in undone, "no open item"
    item = items[event["output_index"]]
    assert item["type"] == home and type(event["delta"]) is str
    if item.get("id") and type(item["id"]) is str:
        assert event.get("item_id", item["id"]) == item["id"], "an item's id changes"
    if parts:
        assert _is_index(event[f"{parts}_index"], len(item[parts])), "a delta before its part"
        assert item[parts][event[f"{parts}_index"]]["type"] == part, "a delta in the wrong part"


def _responses_end(response, items, undone, ours):
    assert not any(ours or items[index]["type"] in _NEEDED for index in undone), "an item is open"
    assert response["output"] or not items, "the output is empty"
    if (usage := response.get("usage")) is not None:
        assert all(usage[key] >= 0 for key in ("input_tokens", "output_tokens", "total_tokens"))


def _gemini(events, data, ours):
    assert all(line.startswith(b"data: ") for line in data.splitlines() if line), "not a data line"
    finished, blocked = {}, False
    for event in (_parsed(payload) for _, payload, _ in events):
        feedback = event.get("promptFeedback")
        blocked |= type(feedback) is dict and bool(feedback.get("blockReason"))
        for candidate in event.get("candidates") or ():
            index = candidate.get("index") or 0
            assert type(index) is int
            finished[index] = finished.get(index) or candidate.get("finishReason")
            for part in (candidate.get("content") or {}).get("parts") or ():
                assert type(part.get("text") or "") is str
                assert type((part.get("functionCall") or {}).get("args") or {}) is dict
    assert blocked or (finished and all(finished.values())), "no finish reason"


def _member(union):
    """boto3 raises on a union with no member or with two."""
    [(key, value)] = union.items()
    assert value is not None
    return key, value


def _bedrock(events, data, ours):
    names = [name for name, _, _ in events]
    assert "metadata" in names, "no metadata"
    names = names[: names.index("metadata") + 1]
    assert names[0] == "messageStart" and names.count("messageStart") == 1, "one start, first"
    stops = names.count("messageStop")
    assert stops and names[-1 - stops : -1] == ["messageStop"] * stops, "messageStop's place"
    assert stops == 1 or not ours
    kinds, unstopped, ids = [], set(), set()
    for name, payload, _ in events[: len(names)]:
        event = _parsed(f'{{"{name}":{payload}}}')[name]
        index = event.get("contentBlockIndex")
        if name in ("contentBlockStart", "contentBlockDelta"):
            is_start = name == "contentBlockStart"
            key, value = _member(event["start" if is_start else "delta"])
            kind = key if is_start else _bedrock_delta(key, value)
            assert _is_index(index, len(kinds) + 1), "a block's index"
            if is_start or index == len(kinds):
                assert index == len(kinds), "a second start"
                assert is_start or kind not in ("toolUse", "toolResult", "image"), "no start"
                assert not (ours and unstopped), "blocks overlap"
                kinds.append(kind)
                unstopped.add(index)
            assert index in unstopped, "a delta after its stop"
            assert kind in (kinds[index], None), "a delta in the wrong block"
            if is_start and kind == "toolUse":
                assert value["name"] and value["toolUseId"] and value["toolUseId"] not in ids
                ids.add(value["toolUseId"])
        elif name == "contentBlockStop":
            assert type(index) is int and index in unstopped, "a stop of nothing"
            unstopped.remove(index)
        elif name == "metadata":
            counts = [event["usage"][f"{side}Tokens"] for side in ("input", "output", "total")]
            assert min(*counts, event["metrics"]["latencyMs"]) >= 0
        else:
            assert event["role" if name == "messageStart" else "stopReason"]
            assert not unstopped, "a block is not stopped"


def _bedrock_delta(key, value):
    """The kind of block that it belongs in, if that is known."""
    if key == "reasoningContent":
        inner, value = _member(value)
        if inner == "redactedContent":
            base64.b64decode(value, validate=True)
        assert type(value) is str or inner not in ("text", "signature")
        return "redacted" if inner == "redactedContent" else "reasoning"
    if key in ("text", "toolUse"):
        assert type(value if key == "text" else value["input"]) is str
    if key in ("text", "citation"):
        return "text"
    return key if key in ("toolUse", "toolResult", "image") else None


_CHECKS = {
    "bedrock": _bedrock,
    "bedrock-invoke": _anthropic,
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "completions": _completions,
}
