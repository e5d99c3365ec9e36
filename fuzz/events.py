"""Short spellings of each dialect's events, for streams written in tests."""

import json

DONE = b"data: [DONE]\n\n"


def frames(*events):
    """Dicts become frames, and bytes stay as they are."""
    return [event if type(event) is bytes else frame(event) for event in events]


def frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, separators=(',', ':'))}\n\n".encode()


def stream(*events):
    return b"".join(frames(*events))


# Chat


def chunk(choices, **fields):
    head = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "toy"}
    return head | {"choices": choices} | fields


def delta(index=0, finish=None, choice=None, **fields):
    return chunk([{"index": index, "delta": fields, "finish_reason": finish} | (choice or {})])


def call(index, arguments=None, name=None, id=None):
    function = {"name": name, "arguments": arguments}
    function = {key: value for key, value in function.items() if value is not None}
    fragment = {"index": index, "id": id, "type": name and "function", "function": function}
    return delta(tool_calls=[{key: value for key, value in fragment.items() if value is not None}])


ROLE = delta(role="assistant")
STOP = delta(finish="stop")
COUNTS = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
USAGE = chunk([], usage=COUNTS)


def chat(*events, finish="stop"):
    return [ROLE, *events, delta(finish=finish), DONE]


# Completions


def legacy(text, index=0, finish=None, **fields):
    choice = {"text": text, "index": index, "logprobs": None, "finish_reason": finish} | fields
    return chunk([choice], object="text_completion")


LEGACY_USAGE = USAGE | {"object": "text_completion"}


# Anthropic

MESSAGE = {"id": "m1", "type": "message", "role": "assistant", "model": "toy", "content": []}
MESSAGE |= {"stop_reason": None, "usage": {"input_tokens": 5, "output_tokens": 1}}
MESSAGE_START = {"type": "message_start", "message": MESSAGE}
MESSAGE_STOP = {"type": "message_stop"}


def start(index, type="text", **fields):
    blank = {"text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}}.get(type, {})
    block = {"type": type, **blank, **fields}
    return {"type": "content_block_start", "index": index, "content_block": block}


def tool(index, id="t1", name="f", input=None):
    return start(index, "tool_use", id=id, name=name, input=input or {})


def add(index, **fields):
    key = next(iter(fields))
    kinds = {"partial_json": "input_json", "citation": "citations", "content": "compaction"}
    piece = {"type": f"{kinds.get(key, key)}_delta", **fields}
    return {"type": "content_block_delta", "index": index, "delta": piece}


def stop(index, **fields):
    return {"type": "content_block_stop", "index": index, **fields}


def message_delta(reason="end_turn", **usage):
    usage = usage or {"output_tokens": 2}
    return {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}


def message(*events, reason="end_turn"):
    return [MESSAGE_START, *events, message_delta(reason), MESSAGE_STOP]


# Responses

RESPONSE = {"id": "r1", "object": "response", "created_at": 1, "model": "toy", "output": []}
RESPONSE |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}


def lifecycle(kind, *output, **fields):
    status = "in_progress" if kind == "created" else kind
    response = RESPONSE | {"status": status, "output": list(output)} | fields
    return {"type": f"response.{kind}", "response": response}


def within(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, **fields}


def added(index, item):
    return within("output_item.added", index, item=item)


def done(index, item):
    return within("output_item.done", index, item=item)


def said(*texts, id="i1"):
    content = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
    return {
        "id": id,
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }


def called(arguments, id="f1", name="f"):
    return {
        "id": id,
        "type": "function_call",
        "call_id": f"call_{id}",
        "name": name,
        "arguments": arguments,
        "status": "completed",
    }


def says(text, index=0):
    return within("output_text.delta", index, content_index=0, delta=text)


def argues(text, index=0):
    return within("function_call_arguments.delta", index, delta=text)


def addressed(*events):
    """Each event within an item gets the id of the last item at its index, or else the next."""
    items = [(n, event) for n, event in enumerate(events) if "item" in _fields(event)]
    found = list(events)
    for n, event in enumerate(events):
        if "output_index" in _fields(event) and "item" not in event:
            there = [(at, x) for at, x in items if x["output_index"] == event["output_index"]]
            nearest = [x for at, x in there if at < n][-1:] or [x for _, x in there]
            usual = "f1" if "function_call" in event["type"] else "i1"
            found[n] = {"item_id": nearest[0]["item"].get("id") if nearest else usual} | event
    return found


def _fields(event):
    return event if type(event) is dict else {}


CREATED = lifecycle("created")
PART = within("content_part.added", content_index=0, part=said("")["content"][0])


# Gemini


def parts(*parts, finish=None, **fields):
    candidate = {"content": {"role": "model", "parts": list(parts)}, **fields}
    return {"candidates": [candidate | ({"finishReason": finish} if finish else {})]}


def function_call(**fields):
    return {"functionCall": fields}
