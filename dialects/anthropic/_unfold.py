"""A message, as steps."""

from collections.abc import Iterator
from typing import Any

from dialects._base.steps import Block, Close, End, Note, Open, Piece, Start, Step
from dialects._json.values import Json, objects, string
from dialects.anthropic._read import KINDS
from dialects.anthropic._wire import (
    PIECES,
    STOP_FIELDS,
    blank_and_deltas,
    block_delta,
    block_kind,
    block_start,
)


def unfold(response: Json) -> Iterator[Step]:
    stop = {key: response[key] for key in STOP_FIELDS if key in response}
    content = response.get("content")
    blocks, unusable = (content, []) if type(content) is list else ([], content)
    incomplete = objects(response.get("incomplete_content"))[:1]
    message = response | dict.fromkeys(stop) | {"content": unusable}
    if incomplete:
        message["incomplete_content"] = []
    yield Start(native={"type": "message_start", "message": message})
    for fields in blocks:
        yield from _block(fields, None)
    for fields in incomplete:
        yield from _block(_before_it_was_cut(fields), {"incomplete": True})
    if response.get("stop_reason"):
        last = {"type": "message_delta", "delta": stop, "usage": response.get("usage")}
        yield End(native=[last, {"type": "message_stop"}])


def _block(fields: Any, stop: Json | None) -> Iterator[Step]:
    blank, deltas = blank_and_deltas(fields)
    kind = KINDS.get(block_kind(fields), "opaque") if deltas else "opaque"
    block = Block(kind, native=block_start(0, blank))
    yield Open(block)
    for name, value in deltas:
        yield Piece(block, value) if name in PIECES else Note(block, block_delta(0, name, value))
    yield Close(block, stop)


def _before_it_was_cut(incomplete: Json) -> Json:
    block = incomplete | {"type": string(incomplete.get("type")).removeprefix("incomplete_")}
    if block_kind(block) == "tool":
        block |= {
            "id": block.pop("tool_use_id", None),
            "input": block.pop("partial_json", None) or {},
        }
    return block
