# mypy: ignore-errors
"""Write a model's turn as a stream of any dialect, with providers' habits, beside the response
that it stands for. Shares no code with the product. Tests, fuzzers and benchmarks all use it."""

import json
import random
import string
from dataclasses import dataclass, field

DIALECTS = ("chat", "responses", "anthropic", "gemini")
USAGE = {"input": 120, "output": 57, "cached": 100, "reasoning": 7}

# Those that change no response, or only as the writers below say.
HABITS = {
    "chat": (
        *("obfuscation", "p", "created", "ids", "role", "details", "text", "counters"),
        *("sorted", "logprobs", "interleaved"),
    ),
    "responses": ("obfuscation", "sorted", "unnamed", "empty-output"),
    "anthropic": ("blanks", "ping"),
    "gemini": ("counters",),
}
# With these the vendor's own SDK goes wrong.
MALFORMED = {"ids", "role", "empty-output"}


@dataclass
class Turn:
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[tuple[str, list[str]]] = field(default_factory=list)  # a name, and JSON in pieces
    cut_by_limit: bool = False

    @property
    def finish_reason(self):
        return "length" if self.cut_by_limit else "tool_calls" if self.calls else "stop"

    def numbered_calls(self):
        return [(f"call_{n}", name, pieces) for n, (name, pieces) in enumerate(self.calls)]


@dataclass
class Style:
    habits: frozenset[str] = frozenset()
    line_end: str = "\n"
    spaced: bool = False
    escaped: bool = False
    comments: bool = False
    seed: int = 0


@dataclass
class Stream:
    dialect: str
    frames: list[bytes]
    events: list[dict]
    response: dict

    @property
    def data(self):
        return b"".join(self.frames)


def write(dialect, turn, style=None):
    style = style or Style()
    rng = random.Random(style.seed)
    events, response = _WRITERS[dialect](turn, style.habits, rng)
    frames = []
    for event in events:
        payload = json.dumps(
            event,
            ensure_ascii=style.escaped,
            separators=(", ", ": ") if style.spaced else (",", ":"),
            sort_keys="sorted" in style.habits,
        )
        if "blanks" in style.habits:
            payload = payload[:-1] + " " * rng.randrange(16) + "}"
        named = "type" in event and "unnamed" not in style.habits
        lines = [f"event: {event.get('type')}"] * named + [f"data: {payload}", "", ""]
        if style.comments and dialect != "gemini" and rng.random() < 0.1:
            frames.append(f": working{style.line_end * 2}".encode())
        frames.append(style.line_end.join(lines).encode())
    if dialect == "chat":
        frames.append(f"data: [DONE]{style.line_end * 2}".encode())
    return Stream(dialect, frames, events, response)


def _noise(rng, length=None):
    length = rng.randrange(16) if length is None else length
    return "".join(rng.choices(string.ascii_letters + string.digits, k=length))


def _chat(turn, habits, rng):
    head = {
        "id": f"chatcmpl-{_noise(rng, 29)}",
        "object": "chat.completion.chunk",
        "created": 1_700_000_000 + rng.randrange(10**6),
        "model": "toy-model-2026-01-01",
        "system_fingerprint": "fp_0123456789",
    }
    message = {"role": "assistant", "content": "".join(turn.text)}
    deltas = [{"role": "assistant", "content": ""}]
    for piece in turn.reasoning:
        deltas.append({"reasoning": piece})
        if "details" in habits:
            deltas[-1]["reasoning_details"] = [_detail(piece)]
    if turn.reasoning:
        message["reasoning"] = "".join(turn.reasoning)
        if "details" in habits:
            message["reasoning_details"] = [_detail(message["reasoning"])]
    deltas += [{"content": piece} for piece in turn.text]
    fragments = []
    for index, (id, name, pieces) in enumerate(turn.numbered_calls()):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": ""}}
        fragments.append((0, {"index": index, **call}))
        for step, piece in enumerate(pieces, 1):
            fragments.append((step, {"index": index, "function": {"arguments": piece}}))
        whole = {"name": name, "arguments": "".join(pieces)}
        message.setdefault("tool_calls", []).append(call | {"function": whole})
    if "interleaved" in habits:
        fragments.sort(key=lambda fragment: fragment[0])
    deltas += [{"tool_calls": [fragment]} for _, fragment in fragments]

    events, logprobs = [], []
    for number, delta in enumerate([*deltas, {}]):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None}
        chunk = head | {"choices": [choice]}
        if not delta:
            choice["finish_reason"] = turn.finish_reason
        if "role" in habits:
            delta["role"] = "assistant"
        if "text" in habits:
            choice["text"] = delta.get("content", "")
        if "logprobs" in habits and delta.get("content"):
            entry = {"token": delta["content"], "logprob": -rng.random(), "top_logprobs": []}
            choice["logprobs"] = {"content": [entry]}
            logprobs.append(entry)
        if "created" in habits:
            chunk["created"] += number // 40
        if "ids" in habits and number:
            chunk["id"] = f"chatcmpl-{_noise(rng, 29)}"
        if "counters" in habits:
            counts = {"completion_tokens": number, "total_tokens": 120 + number}
            chunk["usage"] = {"prompt_tokens": 120, **counts}
        events.append(chunk | {key: _noise(rng) for key in ("obfuscation", "p") if key in habits})
    usage = {
        "prompt_tokens": USAGE["input"],
        "completion_tokens": USAGE["output"],
        "total_tokens": USAGE["input"] + USAGE["output"],
        "prompt_tokens_details": {"cached_tokens": USAGE["cached"]},
        "completion_tokens_details": {"reasoning_tokens": USAGE["reasoning"]},
    }
    events.append(head | {"choices": [], "usage": usage})
    choice = {"index": 0, "message": message, "finish_reason": turn.finish_reason}
    choice["logprobs"] = {"content": logprobs} if logprobs else None
    return events, head | {"object": "chat.completion", "choices": [choice], "usage": usage}


def _detail(text):
    return {"type": "reasoning.text", "text": text, "format": "unknown", "index": 0}


def _anthropic(turn, habits, rng):
    usage = {"input_tokens": 20, "cache_read_input_tokens": USAGE["cached"], "output_tokens": 1}
    message = {"id": f"msg_{_noise(rng, 24)}", "type": "message", "role": "assistant"}
    message |= {"model": "toy-model", "content": [], "stop_reason": None, "stop_sequence": None}
    events, content = [{"type": "message_start", "message": message | {"usage": usage}}], []

    def block(start, end, deltas):
        where = {"index": len(content)}
        events.append({"type": "content_block_start", **where, "content_block": start})
        if "ping" in habits:
            events.append({"type": "ping"})
        events.extend({"type": "content_block_delta", **where, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", **where})
        content.append(start | end)

    if turn.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in turn.reasoning]
        deltas.append({"type": "signature_delta", "signature": "c2ln"})
        end = {"thinking": "".join(turn.reasoning), "signature": "c2ln"}
        block({"type": "thinking", "thinking": "", "signature": ""}, end, deltas)
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in turn.text]
        block({"type": "text", "text": ""}, {"text": "".join(turn.text)}, deltas)
    for id, name, pieces in turn.numbered_calls():
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        start = {"type": "tool_use", "id": id, "name": name, "input": {}}
        block(start, {"input": json.loads("".join(pieces))}, deltas)
    reason = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
    stop = {"stop_reason": reason[turn.finish_reason], "stop_sequence": None}
    details = {"thinking_tokens": USAGE["reasoning"]}
    final = {"output_tokens": USAGE["output"], "output_tokens_details": details}
    events += [{"type": "message_delta", "delta": stop, "usage": final}, {"type": "message_stop"}]
    return events, message | stop | {"content": content, "usage": usage | final}


def _responses(turn, habits, rng):
    head = {"id": f"resp_{_noise(rng, 48)}", "object": "response", "created_at": 1_700_000_000}
    head |= {"model": "toy-model", "status": "in_progress", "output": [], "usage": None}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    events, output = [], []

    def add(kind, **fields):
        events.append({"type": f"response.{kind}", "sequence_number": len(events), **fields})

    def deltas(kind, pieces, **where):
        for piece in pieces:
            noise = {"obfuscation": _noise(rng)} if "obfuscation" in habits else {}
            add(f"{kind}.delta", **where, delta=piece, **noise)

    def open_item(**item):
        output.append({"id": f"item_{_noise(rng, 48)}", "status": "in_progress", **item})
        add("output_item.added", output_index=len(output) - 1, item=output[-1])
        return {"item_id": output[-1]["id"], "output_index": len(output) - 1}

    def close_item(**fields):
        output[-1] = output[-1] | fields | {"status": "completed"}
        add("output_item.done", output_index=len(output) - 1, item=output[-1])

    add("created", response=head)
    add("in_progress", response=head)
    if turn.reasoning:
        where = open_item(type="reasoning", summary=[]) | {"summary_index": 0}
        part = {"type": "summary_text", "text": "".join(turn.reasoning)}
        add("reasoning_summary_part.added", **where, part=part | {"text": ""})
        deltas("reasoning_summary_text", turn.reasoning, **where)
        add("reasoning_summary_text.done", **where, text=part["text"])
        add("reasoning_summary_part.done", **where, part=part)
        close_item(summary=[part], encrypted_content="c2ln")
    if turn.text:
        where = open_item(type="message", role="assistant", content=[]) | {"content_index": 0}
        part = {"type": "output_text", "text": "".join(turn.text), "annotations": []}
        add("content_part.added", **where, part=part | {"text": ""})
        deltas("output_text", turn.text, **where, logprobs=[])
        add("output_text.done", **where, text=part["text"], logprobs=[])
        add("content_part.done", **where, part=part)
        close_item(content=[part])
    for id, name, pieces in turn.numbered_calls():
        where = open_item(type="function_call", call_id=id, name=name, arguments="")
        deltas("function_call_arguments", pieces, **where)
        add("function_call_arguments.done", **where, arguments="".join(pieces))
        close_item(arguments="".join(pieces))
    usage = {
        "input_tokens": USAGE["input"],
        "input_tokens_details": {"cached_tokens": USAGE["cached"], "cache_write_tokens": 0},
        "output_tokens": USAGE["output"],
        "output_tokens_details": {"reasoning_tokens": USAGE["reasoning"]},
        "total_tokens": USAGE["input"] + USAGE["output"],
    }
    response = head | {"status": "completed", "output": output, "usage": usage}
    if turn.cut_by_limit:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    add(
        response["status"], response=response | ({"output": []} if "empty-output" in habits else {})
    )
    return events, response


def _gemini(turn, habits, rng):
    tail = {"modelVersion": "toy-model", "responseId": _noise(rng, 22)}
    thoughts = [{"text": piece, "thought": True} for piece in turn.reasoning]
    calls = [
        {"functionCall": {"id": id, "name": name, "args": json.loads("".join(pieces))}}
        for id, name, pieces in turn.numbered_calls()
    ]

    def reply(parts, **fields):
        return {"candidates": [{"content": {"parts": parts, "role": "model"}, "index": 0} | fields]}

    events = []
    for number, part in enumerate([*thoughts, *({"text": piece} for piece in turn.text), *calls]):
        counts = {"usageMetadata": {"promptTokenCount": 120, "candidatesTokenCount": number}}
        events.append(reply([part]) | (counts if "counters" in habits else {}) | tail)
    tail["usageMetadata"] = {
        "promptTokenCount": USAGE["input"],
        "cachedContentTokenCount": USAGE["cached"],
        "candidatesTokenCount": USAGE["output"] - USAGE["reasoning"],
        "thoughtsTokenCount": USAGE["reasoning"],
        "totalTokenCount": USAGE["input"] + USAGE["output"],
    }
    reason = "MAX_TOKENS" if turn.cut_by_limit else "STOP"
    signed = {"text": "", "thoughtSignature": "c2ln"}
    events.append(reply([signed], finishReason=reason) | tail)
    joined = [{"text": "".join(turn.reasoning), "thought": True}, {"text": "".join(turn.text)}]
    parts = [*(part for part in joined if part["text"]), *calls, signed]
    return events, reply(parts, finishReason=reason) | tail


_WRITERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}
