"""A Converse response, as the events that would have streamed it."""

from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.pieces import copies_in_pieces
from dialects._json.values import Json, at, dump, mapping
from dialects.bedrock._events import block_delta, block_start, block_stop
from dialects.bedrock._wire import PIECES

_STOP_FIELDS = ("stopReason", "additionalModelResponseFields")
# boto3 adds `ResponseMetadata`, which describes the HTTP exchange.
_NOT_METADATA = (*_STOP_FIELDS, "output", "ResponseMetadata")


def unfold(response: Json) -> Iterator[Json]:
    message = mapping(at(response, "output", "message"))
    yield {"messageStart": {"role": message.get("role")}}
    for index, block in enumerate(_listed(message.get("content"))):
        start, deltas = _start_and_deltas(block)
        if start is not None:
            yield block_start(index, start)
        for delta in deltas:
            yield block_delta(index, delta)
        yield block_stop(index)
    if response.get("stopReason"):
        yield {"messageStop": {key: response[key] for key in _STOP_FIELDS if key in response}}
        yield {"metadata": {key: response[key] for key in response if key not in _NOT_METADATA}}


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    for event in events:
        yield from copies_in_pieces(event, size, *PIECES)


def _start_and_deltas(block: Any) -> tuple[Json | None, list[Any]]:
    """What is of the wrong shape goes into a delta as it is, where the state reports it."""
    members = [member for member in mapping(block).items() if member[1] is not None]
    if len(members) != 1:
        return None, [[block] if members else block]
    ((kind, fields),) = members
    if type(fields) is not dict:
        return None, [{kind if kind in ("text", "toolUse") else "reasoningContent": fields}]
    match kind:
        case "text":
            return None, [{"text": fields}]
        case "citationsContent":
            citations = [{"citation": citation} for citation in _listed(fields.get("citations"))]
            return None, citations + _listed(fields.get("content")) or [{"text": ""}]
        case "reasoningContent":
            return None, [{kind: piece} for piece in _reasoning(fields)]
        case "toolUse":
            value = fields.get("input")
            text = value if type(value) is str else dump({} if value is None else value).decode()
            return {kind: _without(fields, "input")}, [{kind: {"input": text}}]
        case "toolResult":
            return {kind: _without(fields, "content")}, [{kind: fields.get("content") or []}]
        case "image":
            rest = _without(fields, "format")
            return {kind: _without(fields, *rest)}, [{kind: rest}] if rest else []
    return {kind: fields}, []


def _reasoning(fields: Json) -> list[Any]:
    readable = fields.get("reasoningText")
    if readable is None:
        return [_without(fields, "reasoningText")]
    if type(readable) is not dict:
        return [{"text": readable}]
    signature = [{"signature": readable["signature"]}] if readable.get("signature") else []
    return [{"text": readable.get("text") or ""}, *signature]


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [value] if value else []


def _without(fields: Json, *keys: str) -> Json:
    unwanted = set(keys)
    return {key: value for key, value in fields.items() if key not in unwanted}
