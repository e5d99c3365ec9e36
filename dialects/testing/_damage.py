"""The ways in which real upstreams go wrong. Each is known from a recording or a public report."""

import json
import re
from collections.abc import Callable
from functools import partial

import dialects
import sse
from dialects.testing._editing import (
    Edit,
    Frame,
    cut,
    cut_in_event,
    each,
    failed,
    found_in,
    inserted,
    is_finish,
    is_token,
    midway,
    objects,
    rewrite,
    without,
)
from dialects.testing._generate import as_bytes
from dialects.testing.turns._frames import BINARY, split
from dialects.testing.turns._records import Json

_DONE = Frame({}, b"data: [DONE]\n\n")
_ERROR_PAGE = Frame({}, b"<html><body><h1>502 Bad Gateway</h1></body></html>\r\n")
_CALLS = "choices.delta.tool_calls"


def damages(dialect: str | dialects.Dialect) -> list[str]:
    """The names that `damage` takes for this dialect."""
    return list(edits(dialects.get(dialect).name))


def damage(data: bytes, dialect: str | dialects.Dialect, name: str) -> bytes:
    """The stream with the named damage, or unchanged if it has no place for it."""
    dialect = dialects.get(dialect).name
    known = edits(dialect)
    if name not in known:
        raise ValueError(f"unknown damage {name!r} for {dialect}: use one of {', '.join(known)}")
    return b"".join(rewrite(dialect, split(dialect, as_bytes(data)), known[name]))


def edits(dialect: str) -> dict[str, Edit]:
    common = {"cut": cut, "cut-in-event": cut_in_event, "error": failed(dialect)}
    if dialect in BINARY:
        return common | {"bad-checksum": _on_a_token(_flip_a_bit)} | _OWN[dialect]
    return common | _OF_SSE | {"unstreamed-body": partial(_unstreamed, dialect)} | _OWN[dialect]


# Framing


def _on_a_token(change: Callable[[bytes], bytes]) -> Edit:
    return midway(lambda head, rest: [*head[:-1], Frame({}, change(head[-1].raw)), *rest])


def _flip_a_bit(raw: bytes) -> bytes:
    return raw[:-6] + bytes([raw[-6] ^ 1]) + raw[-5:]


def _lose_the_closing_brace(raw: bytes) -> bytes:
    before, _, after = raw.rpartition(b"}")
    return before + after


def _add_half_a_character(raw: bytes) -> bytes:
    token = (
        rb'("(?:content|reasoning\w*|text|thinking|delta|signature|arguments|partial_json)": ?")'
    )
    return re.sub(token, lambda match: match[1] + b"\xe6\x9d", raw, count=1)


def _byte_order_mark(frames: list[Frame]) -> list[Frame]:
    return [Frame({}, b"\xef\xbb\xbf"), *frames] if frames and frames[0].event else frames


def _unterminated(frames: list[Frame]) -> list[Frame]:
    return [*frames[:-1], *(Frame({}, last.raw.rstrip(b"\r\n")) for last in frames[-1:])]


def _unstreamed(dialect: str, frames: list[Frame]) -> list[Frame]:
    result = dialects.assemble([frame.raw for frame in frames], dialect, check=False)
    return frames if result.error else [Frame({}, json.dumps(result.response).encode())]


def _unnamed(frames: list[Frame]) -> list[Frame]:
    name = rb"(?<![^\r\n])event:[^\r\n]*(?:\r\n|\r|\n)"
    return [Frame({}, re.sub(name, b"", frame.raw)) for frame in frames]


def _without_done(frames: list[Frame]) -> list[Frame]:
    return [frame for frame in frames if not sse.is_done(frame.raw)]


def _with_done(frames: list[Frame]) -> list[Frame]:
    return [*frames, _DONE] if frames and is_finish(frames[-1]) else frames


def _twice(kind: str) -> Edit:
    return lambda frames: [
        same for frame in frames for same in [frame] * (1 + (frame.kind == kind))
    ]


# Chat


def _without_finish_reason(frames: list[Frame]) -> list[Frame]:
    return [frame for frame in frames if is_token(frame) or not is_finish(frame)]


def _new_id_on_each_chunk(frames: list[Frame]) -> list[Frame]:
    for number, frame in enumerate(frames):
        if number and "id" in frame.event:
            frame.event["id"] = f"{frame.event['id']}-{number}"
    return frames


def _content_as_parts(delta: Json) -> None:
    if delta.get("content") and isinstance(delta["content"], str):
        delta["content"] = [{"type": "text", "text": delta["content"]}]


def _count_from_one(holder: Json) -> None:
    if isinstance(holder.get("index"), int):
        holder["index"] += 1


def _each_call(change: Callable[[list[Json]], None]) -> Edit:
    """An edit that is given each call's `function` objects, in order."""

    def edit(frames: list[Frame]) -> list[Frame]:
        calls: dict[str, list[Json]] = {}
        for choice in found_in(frames, "choices"):
            for fragment in objects(choice, "delta.tool_calls"):
                key = f"{choice.get('index')}.{fragment.get('index')}"
                calls.setdefault(key, []).extend(objects(fragment, "function"))
        for functions in calls.values():
            if functions and all(isinstance(f.get("arguments"), str) for f in functions):
                change(functions)
        return frames

    return edit


def _repeat_the_name(functions: list[Json]) -> None:
    for function in functions:
        function["name"] = functions[0].get("name")


def _placeholder_first(functions: list[Json]) -> None:
    if not functions[0]["arguments"] and _joined(functions).strip() not in ("", "{}"):
        functions[0]["arguments"] = "{}"


def _repeat_the_arguments(functions: list[Json]) -> None:
    """Each fragment has all the text so far."""
    totals = [_joined(functions[:end]) for end in range(1, len(functions) + 1)]
    for function, total in zip(functions, totals, strict=True):
        function["arguments"] = total


def _arguments_as_object(functions: list[Json]) -> None:
    try:
        whole = json.loads(_joined(functions))
    except ValueError:
        return
    for function in functions:
        function["arguments"] = ""
    functions[-1]["arguments"] = whole


def _joined(functions: list[Json]) -> str:
    return "".join(function["arguments"] for function in functions)


# Blocks and items


def _without_starts(*types: str) -> Edit:
    def is_lost(frame: Frame) -> bool:
        blocks = objects(frame.event, "content_block")
        return any(block.get("type") in types for block in blocks)

    return lambda frames: [frame for frame in frames if not is_lost(frame)]


def _index_zero(holder: Json) -> None:
    if "index" in holder:
        holder["index"] = 0


def _second_message(frames: list[Frame], rest: list[Frame]) -> list[Frame]:
    """A gateway retries, and sends the new answer after half of the old."""
    again = [Frame(json.loads(json.dumps(frame.event)), frame.raw) for frame in frames + rest]
    for message in found_in(again, "message"):
        message["id"] = f"{message.get('id')}-again"
    return frames + again


def _empty_output(event: Json) -> None:
    if event.get("type") == "response.completed":
        for response in objects(event, "response"):
            response["output"] = []


def _new_item_id_on_each_event(frames: list[Frame]) -> list[Frame]:
    for number, frame in enumerate(frames):
        if "item_id" in frame.event:
            frame.event["item_id"] = f"{frame.event['item_id']}-{number}"
    return frames


def _without_indexes(event: Json) -> None:
    for key in ("sequence_number", "output_index", "content_index"):
        event.pop(key, None)


def _args_as_text(call: Json) -> None:
    if isinstance(call.get("args"), dict):
        call["args"] = json.dumps(call["args"])


_OF_SSE: dict[str, Edit] = {
    "error-page": midway(lambda head, rest: [*head, _ERROR_PAGE]),
    "unreadable-payload": _on_a_token(_lose_the_closing_brace),
    "invalid-utf8": _on_a_token(_add_half_a_character),
    "byte-order-mark": _byte_order_mark,
    "unterminated-event": _unterminated,
}
_NULL_HEARTBEAT = {"null-heartbeat": inserted(Frame({}, b"data: null\n\n"))}
_OF_OPENAI: dict[str, Edit] = _NULL_HEARTBEAT | {
    "cut-then-done": midway(lambda head, rest: [*head, _DONE]),
    "missing-done": _without_done,
    "missing-finish-reason": _without_finish_reason,
}
_OF_ANTHROPIC: dict[str, Edit] = {
    "missing-start": without("message_start"),
    "repeated-start": _twice("message_start"),
    "missing-block-start": _without_starts("text", "thinking"),
    "missing-block-stop": without("content_block_stop"),
    "nameless-call": _without_starts("tool_use"),
    "index-from-one": each("", _count_from_one),
    "index-always-zero": each("", _index_zero),
    "missing-stop": without("message_stop"),
    "second-message": midway(_second_message),
}
_OWN: dict[str, dict[str, Edit]] = {
    "chat": {
        **_OF_OPENAI,
        "missing-role": each("choices.delta", lambda delta: delta.pop("role", None)),
        "repeated-role": each("choices.delta", lambda delta: delta.update(role="assistant")),
        "id-changed": _new_id_on_each_chunk,
        "content-parts": each("choices.delta", _content_as_parts),
        "missing-index": each(_CALLS, lambda call: call.pop("index", None)),
        "index-from-one": each(_CALLS, _count_from_one),
        "index-always-zero": each(_CALLS, _index_zero),
        "repeated-name": _each_call(_repeat_the_name),
        "placeholder-arguments": _each_call(_placeholder_first),
        "repeated-arguments": _each_call(_repeat_the_arguments),
        "arguments-as-object": _each_call(_arguments_as_object),
    },
    "responses": {
        **_NULL_HEARTBEAT,
        "missing-start": without("response.created", "response.in_progress"),
        "missing-item-start": without("response.output_item.added"),
        "missing-part-start": without("response.content_part.added"),
        "missing-item-done": without("response.output_item.done"),
        "missing-index": each("", _without_indexes),
        "id-changed": _new_item_id_on_each_event,
        "empty-output": each("", _empty_output),
    },
    "anthropic": {"missing-event-names": _unnamed, **_OF_ANTHROPIC},
    "gemini": {
        "comment": inserted(Frame({}, b": keepalive\r\n\r\n")),
        "stray-done": _with_done,
        "arguments-as-text": each("candidates.content.parts.functionCall", _args_as_text),
    },
    "bedrock": {
        "missing-start": without("messageStart"),
        "missing-block-stop": without("contentBlockStop"),
        "nameless-call": without("contentBlockStart"),
        "missing-metadata": without("metadata"),
    },
    "bedrock-invoke": _OF_ANTHROPIC,
    "completions": _OF_OPENAI,
}
