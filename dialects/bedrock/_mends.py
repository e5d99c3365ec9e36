"""What to do where a Converse stream is not as Bedrock writes it.

Bedrock's own streams are well-formed. These faults are those of gateways that write the format.
"""

from __future__ import annotations

from base64 import b64decode
from typing import TYPE_CHECKING

from dialects._base.mends import stand_in_id, text_at, wrong_type
from dialects._json.values import Json, count, mapping, string
from dialects.bedrock._events import (
    COUNTS,
    INDEX,
    block_delta,
    block_stop,
    message_start,
    neutral_reason,
)

if TYPE_CHECKING:
    from dialects.bedrock._block import ConverseBlock
    from dialects.bedrock._state import ConverseState

_CLEAN = ("stop", "tool_calls")
_KNOWN_KINDS = ("text", "reasoningText", "redactedContent", "toolUse", "toolResult", "image")


# Types


def blob_at(state: ConverseState, holder: Json, key: str) -> bytes:
    """Each piece of a blob is base64 by itself, so pieces can be joined only when decoded."""
    try:
        return b64decode(text_at(state, holder, key, key), validate=True)
    except ValueError:
        state.lost("wrong-type", f"{key} is not base64")
        holder[key] = ""
        return b""


def not_one_member(state: ConverseState, payload: Json, holder: Json, key: str) -> bool:
    """boto3 raises on a union with no member or with two, so each gets a delta of its own."""
    union = holder.get(key)
    if type(union) is not dict:
        wrong_type(state, key, union, "an object")
        return False
    state.mended("missing-field", f"{key} must have one member")
    for name in sorted(union, key=lambda name: name != "reasoningContent"):
        if union[name] is not None:
            member = {name: union[name]}
            delta = member if holder is payload else {key: member}
            state.apply(block_delta(payload.get(INDEX), delta))
    return False


def start_is_not_one_member(state: ConverseState, payload: Json) -> Json:
    """Some gateways open a text block with an empty start, on which boto3 raises."""
    start = payload.get("start")
    members = {key: value for key, value in mapping(start).items() if value is not None}
    if type(start) is not dict or len(members) > 1:
        wrong_type(state, "start", start, "an object with one member")
        return {}
    state.mended("missing-field", "start must have one member")
    payload["start"] = members
    return members


# The message


def invoke_chunk(state: ConverseState, event: Json) -> bool:
    """For an InvokeModel `chunk`. Converse clients skip it, so anything but a ping is lost."""
    if event.get("type") == "ping":
        state.faults.add("stray-event")
    else:
        state.faults.lose("stray-event", "an invoke stream's chunk")
    return False


def missing_start(state: ConverseState) -> None:
    state.faults.add("missing-start")
    state.started = True
    state.clean.append(message_start())


def second_start(state: ConverseState) -> None:
    """The stream has no id, so a start that follows content can only be a retry's."""
    if state.blocks or state.early_arguments or state.stop_reason:
        state.fail_as_blended()
    else:
        state.faults.add("repeated-start")


def second_stop_counts(state: ConverseState, reason: str) -> bool:
    """A limit or a filter outranks a clean stop, as when a relay is stopped after `messageStop`."""
    state.faults.add("stray-stop", "a second `messageStop`")
    return neutral_reason(state.stop_reason) in _CLEAN and neutral_reason(reason) not in _CLEAN


def missing_counts(state: ConverseState, metadata: Json) -> None:
    """Clients get 0 for each required number that is missing. The response does not."""
    state.mended("missing-field", "a count in `metadata`")
    usage, metrics = mapping(metadata.get("usage")), mapping(metadata.get("metrics"))
    counts = {key: count(usage.get(key)) or 0 for key in COUNTS}
    if count(usage.get("totalTokens")) is None:
        cached = (count(usage.get(f"cache{verb}InputTokens")) or 0 for verb in ("Read", "Write"))
        counts["totalTokens"] = sum(counts.values()) + sum(cached)
    latency = count(metrics.get("latencyMs")) or 0
    metadata |= {"usage": usage | counts, "metrics": metrics | {"latencyMs": latency}}


# Blocks


def block_for_delta(
    state: ConverseState, payload: Json, kind: str, label: int | None
) -> ConverseBlock | None:
    """For a delta that neither continues the current block nor opens one of text."""
    block = state.labelled.get(label)
    if block and block.is_open and (block.kind == kind or kind not in _KNOWN_KINDS):
        return block
    if kind in ("toolResult", "image"):
        state.lost("missing-block-start", kind)
    elif kind != "toolUse":
        if block:
            state.faults.add("wrong-block" if block.is_open else "late-delta")
        return state.open(kind, label, {})
    elif block is None or block.kind != "toolUse":
        state.faults.add("missing-block-start")
        early = state.early_arguments.setdefault(label, bytearray())
        early += payload["delta"]["toolUse"]["input"].encode()
    elif payload["delta"]["toolUse"]["input"].strip():
        state.lost("late-delta", "arguments of a call that has stopped")
    else:
        state.faults.add("late-delta")
    return None


def make_way_for_block(state: ConverseState, label: int | None) -> None:
    """Some gateways never stop a block. Only an unfinished call may stay open beside the next."""
    if state.stop_reason:
        state.faults.add("late-delta", "after `messageStop`")
        state.retraction = "content came after `messageStop` had gone out"
    if state.current and not state.current.is_unfinished_call():
        _close(state, state.current)
    if (same := state.labelled.get(label)) and same.is_open:
        _close(state, same)


def close_open_blocks(state: ConverseState) -> None:
    for block in state.blocks:
        if block.is_open:
            _close(state, block)


def _close(state: ConverseState, block: ConverseBlock) -> None:
    state.faults.add("missing-block-stop")
    state.close(block)
    state.clean.append(block_stop(block.index))


def repeats_open_block(state: ConverseState, label: int | None, kind: str, fields: Json) -> bool:
    block = state.labelled.get(label)
    if not (block and block.is_open and block.kind == kind and string(fields.get("toolUseId"))):
        return False
    if any(fields.get(key) != block.fields.get(key) for key in ("toolUseId", "name")):
        return False
    state.faults.add("repeated-start")
    return True


def unusable_call_id(state: ConverseState, block: ConverseBlock, start: Json) -> None:
    state.mended("repeated-call-id" if string(start.get("toolUseId")) else "missing-call-id")
    start["toolUseId"] = stand_in_id("tooluse_", "", block.index)
