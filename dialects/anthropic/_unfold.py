"""A message, as the events that would have streamed it."""

from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.pieces import copies_in_pieces
from dialects._json.values import Json, dump, objects, string
from dialects.anthropic._wire import (
    PIECES,
    PROSE,
    STOP_FIELDS,
    block_delta,
    block_kind,
    block_start,
    block_stop,
)


def unfold(response: Json) -> Iterator[Json]:
    stop = {key: response[key] for key in STOP_FIELDS if key in response}
    content = response.get("content")
    blocks, unusable = (content, []) if type(content) is list else ([], content)
    incomplete = objects(response.get("incomplete_content"))[:1]
    message = response | dict.fromkeys(stop) | {"content": unusable}
    if incomplete:
        message["incomplete_content"] = []
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(blocks):
        yield from start_and_deltas(index, block)
        yield block_stop(index)
    for block in incomplete:
        yield from start_and_deltas(len(blocks), _before_it_was_cut(block))
        yield block_stop(len(blocks)) | {"incomplete": True}
    if response.get("stop_reason"):
        yield {"type": "message_delta", "delta": stop, "usage": response.get("usage")}
        yield {"type": "message_stop"}


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    paths = [("delta", key) for key in PIECES.values()]
    for event in events:
        yield from copies_in_pieces(event, size, *paths)


def start_and_deltas(index: int, block: Any) -> list[Json]:
    kind = block_kind(block) if type(block) is dict else ""
    blank: Json = {}
    deltas: list[tuple[str, Any]] = []
    if kind == "tool":
        value = block.get("input")
        blank["input"] = {}
        if value not in (None, {}):
            text = value if type(value) is str else dump(value).decode()
            deltas.append(("input_json_delta", text))
    elif kind in PROSE:
        if citations := objects(block.get("citations")) if kind == "text" else []:
            blank["citations"] = []
            deltas += [("citations_delta", citation) for citation in citations]
        for key in ("text",) if kind == "text" else ("thinking", "signature"):
            if string(block.get(key)):
                blank[key] = ""
                deltas.append((f"{key}_delta", block[key]))
    start = block_start(index, block | blank if blank else block)
    return [start, *(block_delta(index, name, value) for name, value in deltas)]


def _before_it_was_cut(incomplete: Json) -> Json:
    block = incomplete | {"type": string(incomplete.get("type")).removeprefix("incomplete_")}
    if block_kind(block) == "tool":
        block |= {
            "id": block.pop("tool_use_id", None),
            "input": block.pop("partial_json", None) or {},
        }
    return block
