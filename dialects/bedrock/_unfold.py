"""A Converse response, as steps."""

from collections.abc import Iterator
from typing import Any

from dialects._base.steps import Block, Close, End, Open, Other, Start, Step
from dialects._json.values import Json, at, dump, mapping, without
from dialects.bedrock._events import block_delta, block_start

_STOP_FIELDS = ("stopReason", "additionalModelResponseFields")
# boto3 adds `ResponseMetadata`, which describes the HTTP exchange.
_NOT_METADATA = (*_STOP_FIELDS, "output", "ResponseMetadata")


def unfold(response: Json) -> Iterator[Step]:
    message = mapping(at(response, "output", "message"))
    yield Start(native={"messageStart": {"role": message.get("role")}})
    for fields in _listed(message.get("content")):
        start, deltas = _start_and_deltas(fields)
        block = Block("opaque", native={} if start is None else block_start(0, start))
        yield Open(block)
        yield from (Other(block_delta(0, delta), block) for delta in deltas)
        yield Close(block)
    if response.get("stopReason"):
        stop = {key: response[key] for key in _STOP_FIELDS if key in response}
        yield End(native=[{"messageStop": stop}, {"metadata": without(response, *_NOT_METADATA)}])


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
            return {kind: without(fields, "input")}, [{kind: {"input": text}}]
        case "toolResult":
            return {kind: without(fields, "content")}, [{kind: fields.get("content") or []}]
        case "image":
            rest = without(fields, "format")
            return {kind: ({"format": fields["format"]} if "format" in fields else {})}, [
                {kind: rest}
            ] if rest else []
    return {kind: fields}, []


def _reasoning(fields: Json) -> list[Any]:
    readable = fields.get("reasoningText")
    if readable is None:
        return [without(fields, "reasoningText")]
    if type(readable) is not dict:
        return [{"text": readable}]
    signature = [{"signature": readable["signature"]}] if readable.get("signature") else []
    return [{"text": readable.get("text") or ""}, *signature]


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [value] if value else []
