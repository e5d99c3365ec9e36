"""Mistakes in Anthropic streams, most of them by servers that translate into this dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dialects._base.mends import (
    arguments_at,
    object_from_text,
    objects_at,
    renumber,
    stand_in_id,
    text_at,
    whole_counts,
    wrong_type,
)
from dialects._json.values import Json, at, count, mapping, string
from dialects.anthropic import _wire as wire
from dialects.anthropic._block import AnthropicBlock
from dialects.anthropic._wire import DELTAS, PROSE, STOP_FIELDS

if TYPE_CHECKING:
    from dialects.anthropic._state import AnthropicState

_BLANKS = {"text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}}
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# Where an event with no type may hold content: this dialect's, or untranslated upstream's.
_CONTENT = (
    *(("delta",), ("content_block",), ("message",)),
    *(("choices", 0, "delta"), ("choices", 0, "message"), ("candidates", 0, "content")),
)


def unusable_event(state: AnthropicState, event: Json) -> None:
    """For an event with no type, or with an unknown type before the message has started."""
    if any(at(event, *path) for path in _CONTENT):
        state.faults.lose("wrong-type", "an event has no type")
    else:
        state.faults.add("stray-event")


# The message's start


def missing_start(state: AnthropicState) -> None:
    state.faults.add("missing-start")
    start = wire.message_start("", "", {"input_tokens": 0, "output_tokens": 0})
    state.message = start["message"].copy()
    state.clean.append(start)


def start_without_usage(state: AnthropicState, message: Json) -> None:
    """Clients need the counts, so they get zeros. The `Result` does not."""
    state.mended("missing-field", "usage")
    message["usage"] = _with_output_count(state, state.usage) | {"input_tokens": 0}


def content_in_start(state: AnthropicState, message: Json) -> None:
    """The API itself puts calls in `message_start`. Other blocks get events of their own."""
    if message.get("content") is None:
        state.mended("missing-field", "content")
        message["content"] = []
    blocks = objects_at(state, message, "content", "content")
    if all(each.get("type") == "tool_use" and type(each.get("input")) is dict for each in blocks):
        for fields in blocks:
            state.add_block(fields, "tool").is_open = False
        state.stops_sent = len(blocks)
        return
    state.mended("content-in-start")
    message["content"] = []
    for index, fields in enumerate(blocks):
        blank, deltas = _blank_and_events(index, fields)
        for event in (wire.block_start(index, blank), *deltas, wire.block_stop(index)):
            state.apply(event)


def _blank_and_events(index: int, block: Json) -> tuple[Json, list[Json]]:
    blank, deltas = wire.blank_and_deltas(block)
    return blank, [wire.block_delta(index, *delta) for delta in deltas]


def second_start(state: AnthropicState, message: Json) -> None:
    """Drop a second `message_start`, but take an id or counts that the first lacked."""
    id, first_id = string(message.get("id")), string(state.message.get("id"))
    if id and first_id and id != first_id:
        state.fail_as_blended()
        return
    state.faults.add("repeated-start", "message_start")
    if state.has_output:
        state.restarted_after = len(state.blocks)
    if id and not first_id:
        state.message |= {"id": id, "model": string(message.get("model"))}
    usage = mapping(message.get("usage"))
    _add_misplaced_usage(state, {key: usage[key] for key in usage if key != "output_tokens"})


def starts_over(state: AnthropicState) -> bool:
    """For a block's start after a second `message_start`. Fail for a retry that has no new id.

    That starts at block 0 again, or follows the stop reason. One call with no input loses nothing.
    """
    if state.restarted_after != len(state.blocks):
        return False
    last = state.blocks[-1]
    is_unused = (
        state.stops_sent == last.position == 0 and last.kind == "tool" and last.has_no_input()
    )
    is_retry = state.stop_reason_is_last or (state.label == 0 and not is_unused)
    if is_retry:
        state.fail_as_blended()
    return is_retry


# A block's start and stop


def text_in_start(state: AnthropicState, event: Json, kind: str) -> list[Json]:
    """Empty a text or thinking block's start, and return deltas for what it held."""
    fields = event["content_block"]
    if type(fields.get(kind)) is not str:
        wrong_type(state, f"a block's {kind}", fields.get(kind), "a string")
        fields[kind] = ""
    objects_at(state, fields, "citations", "citations")
    text_at(state, fields, "signature", "a block's signature")
    blank, deltas = _blank_and_events(state.label, fields)
    if deltas:
        state.mended("content-in-start")
        event["content_block"] = blank
    return deltas


def input_as_text(state: AnthropicState, fields: Json) -> None:
    """A start's `input` is missing or is JSON text. Anything else stays, as invalid arguments."""
    given = fields.get("input")
    if not (given.strip() if type(given) is str else given):
        state.mended("missing-field", "input")
        fields["input"] = {}
    elif type(value := object_from_text(state, string(given))) is dict:
        state.mended("arguments-type")
        fields["input"] = value


def check_name_and_id(state: AnthropicState, fields: Json) -> None:
    """Clients get an id of our own for a call that has none, or has another call's."""
    if not string(fields.get("name")):
        state.faults.lose("nameless-call")
    id = string(fields.get("id"))
    if not id or id in state.call_ids:
        state.mended("repeated-call-id" if id else "missing-call-id")
        fields["id"] = stand_in_id("toolu_", string(state.message.get("id")), len(state.call_ids))
    state.call_ids[fields["id"]] = id or None


def is_repeated_start(state: AnthropicState, fields: Json, kind: str) -> bool:
    """For a start whose index is in use. Return True if it repeats that block's start."""
    block = state.labelled[state.label]
    if block.kind == kind == "tool":
        is_same = fields.get("id") and fields["id"] == block.fields.get("id")
        is_same = is_same and fields.get("name") in (None, "", block.fields.get("name"))
        is_repeated = is_same and (block.is_open or (block.has_no_input() and not fields["input"]))
    else:
        is_unused = block.is_implied or (kind in PROSE and block.is_empty)
        is_repeated = block.kind == kind and block.is_open and is_unused
    if not is_repeated:
        missing_stop(state, block)
        return False
    state.faults.add("repeated-start", "content_block_start")
    block.is_implied = False
    if kind == "tool" and block.arguments.blank:
        for delta in _blank_and_events(state.label, fields)[1]:
            state.apply(delta)
    return True


def came_early(state: AnthropicState, kind: str) -> list[Json]:
    """The events that have waited for this start. A translator may learn a call's name late."""
    if kind != "tool" or state.label not in state.early:
        return []
    state.faults.add("missing-block-start", "a call's input came first")
    return state.early.pop(state.label)


def never_started(state: AnthropicState) -> None:
    events = (event for early in state.early.values() for event in early)
    if any(string(at(event, "delta", "partial_json")).strip() for event in events):
        state.faults.lose("nameless-call", "its content_block_start never came")
    else:
        state.faults.add("missing-block-start")


def stray_stop(state: AnthropicState, event: Json, label: int) -> None:
    if label in state.early and label not in state.labelled:
        state.early[label].append(event)
    else:
        state.faults.add("stray-stop")


def start_beside_open_block(state: AnthropicState, kind: str) -> None:
    """Blocks may overlap, so stop the last one only if it is whole: signed, or closed JSON."""
    last = state.blocks[-1]
    last.overtaken_at = state.faults.event
    state.release(state.held_stop)
    if last.kind == "tool":
        is_whole = last.arguments.closed() and not last.arguments.is_braces()
    else:
        is_whole = last.kind == "thinking" and bool(last.fields.get("signature"))
    if is_whole and last.position == state.stops_sent:
        missing_stop(state, last)
    if kind != "tool":  # text must not wait behind the `{}` of a call that may never stop
        state.placeholders.clear()


def missing_stop(state: AnthropicState, block: AnthropicBlock) -> None:
    if block.is_open:
        state.faults.add("missing-block-stop", event=block.overtaken_at)
        hold_early_stop(state, block)
        state.close_block(block, wire.block_stop(block.position))


def missing_stops(state: AnthropicState, *, before: int) -> None:
    release_stop(state)
    while state.stops_sent < before:
        missing_stop(state, state.blocks[state.stops_sent])
        release_stop(state)


def hold_early_stop(state: AnthropicState, call: AnthropicBlock) -> None:
    """Delay a stop that comes in mid-input, as from some gateways: agents would run the call."""
    if call.fields["type"] == "tool_use" and call.arguments.unfinished():
        release_stop(state)
        state.held_stop = call.position
        # If the token limit cut the call, the stream is well-formed. Holding lets a repair send
        # the stop with upstream's own bytes.
        state.hold(state.held_stop)


def release_stop(state: AnthropicState) -> None:
    state.release(state.held_stop)
    state.held_stop = None
    state.send_stops()


# Deltas


def unusual_delta(state: AnthropicState, event: Json) -> AnthropicBlock | None:
    """Mend a delta that is not just a string for the open block at its index.

    Return the block to add it to, unless nothing is left to add.
    """
    delta, index = event.get("delta"), event.get("index")
    label = index if type(index) is int else state.label
    block = state.labelled.get(label)
    if type(delta) is not dict:
        wrong_type(state, "delta", delta, "an object")
        return None
    if string(delta.get("type")) not in DELTAS and not _mend_type(state, delta):
        _unknown_delta(state, event, block)
        return None
    key, kind = DELTAS[delta["type"]]
    if kind == "thinking" and string(delta.get("thinking" if key == "signature" else "signature")):
        _signature_beside_thinking(state, event, label)
        return None
    if type(delta.get(key)) is not str and not _mend_value(state, delta, key):
        return None
    if block is None and kind == "tool":
        state.early.setdefault(label, []).append(event)
    elif not (block and block.is_open and block.kind == kind):
        block = _block_for_stray(state, delta, label)
    if block:
        renumber(state, event, "index", block.position)
    return block


def _mend_type(state: AnthropicState, delta: Json) -> bool:
    """A type lacks its `_delta`, or is missing. Return whether the delta now has a known one."""
    if name := string(delta.get("type")):
        meant = [f"{name}_delta"]
    else:  # some servers write every key, most of them blank
        present = [name for name, (key, _) in DELTAS.items() if key in delta]
        meant = [name for name in present if delta[DELTAS[name][0]]] or present[:1]
    if len(meant) != 1 or meant[0] not in DELTAS:
        return False
    state.mended("missing-field", "a delta's type")
    delta["type"] = meant[0]
    return True


def _unknown_delta(state: AnthropicState, event: Json, block: AnthropicBlock | None) -> None:
    """The API adds types of delta, so one that is new to us is passed on."""
    if not string(event["delta"].get("type")):
        wrong_type(state, "a delta's type", event["delta"], "a string")
    elif block is None or not block.is_open:
        state.faults.add("stray-event")
    else:
        renumber(state, event, "index", block.position)
        state.clean.append(event)
        if block.kind == "other" and state.content:
            block.add_unknown(event["delta"])


def _signature_beside_thinking(state: AnthropicState, event: Json, label: int) -> None:
    """Clients read one value of a delta, so each gets a delta of its own."""
    state.mended("missing-field", "a signature's own delta")
    signature = event["delta"].pop("signature", "")
    event["delta"]["type"] = "thinking_delta"
    state.apply(event)
    if signature:
        state.apply(wire.block_delta(label, "signature_delta", signature))


def _mend_value(state: AnthropicState, delta: Json, key: str) -> bool:
    """For a value that is no string. Return whether the delta is worth applying."""
    name, value = delta["type"], delta.get(key)
    if name == "compaction_delta" or (name == "citations_delta" and mapping(value)):
        return True
    if name == "input_json_delta" and type(value) is dict:
        return bool(arguments_at(state, delta, key))
    if any(delta[other] for other in delta.keys() - {"type", key}):
        state.lost("wrong-type", f"a {name} has no {key}")
    wrong_type(state, key, value, "a string")
    return False


def drops_blank(state: AnthropicState, block: AnthropicBlock, delta: Json) -> bool:
    """For a delta whose value is empty or white space. Return whether it would harm a client."""
    if block.kind == "tool" and (block.arguments.blank or block.arguments in state.placeholders):
        if block.arguments.blank and block.fields["input"]:
            state.faults.add("erased-field", "input")  # Node's SDK would forget the start's
            return True
        if delta["partial_json"]:  # Python's raises on blanks alone, and a `{}` may yet be removed
            state.faults.add("missing-field", "partial_json is only blanks")
            return True
    elif block.kind == "thinking" and block.fields.get("signature"):
        state.faults.add("erased-field", "signature")
        return True
    return False


def _block_for_stray(state: AnthropicState, delta: Json, label: int) -> AnthropicBlock | None:
    """Find or open a block that fits a delta's type, where the one at its index does not."""
    key, kind = DELTAS[delta["type"]]
    named = state.labelled.get(label)
    block = named if named and named.kind == kind else state.last_of.get(kind)
    if kind == "tool" and not (named and block and _takes_stray_input(state, block, named)):
        if delta[key].strip():
            state.faults.lose("nameless-call", "its input comes with no content_block_start")
        else:
            state.faults.add("missing-block-start")
        return None
    # Agents no longer read a stopped block, so late text or thinking opens a new one.
    if block and (block.is_open or kind == "tool" or key not in PROSE):
        state.faults.add("wrong-block" if block.is_open else "late-delta")
        if kind == "tool" and block.position < state.stops_sent and delta[key].strip():
            state.retraction = "a call had stopped before all its input came"
        return block
    if key in PROSE and not delta[key]:
        state.faults.add("missing-block-start")
        return None
    state.faults.add("wrong-block" if named and named.is_open else "missing-block-start")
    is_call_open = named and named.is_open and named.kind == "tool"
    if named and not is_call_open:
        missing_stop(state, named)
    start = wire.block_start(len(state.blocks), {"type": kind, **_BLANKS.get(kind, {})})
    block = state.open_block(start, kind)
    block.is_implied = True
    if not is_call_open:  # an open call keeps its label, since more of its input may come
        state.labelled[label] = block
    return block


def _takes_stray_input(state: AnthropicState, call: AnthropicBlock, named: AnthropicBlock) -> bool:
    """Whether misaddressed input belongs to this call: it lacks some, and no other call fits."""
    if call is named:
        return call.has_no_input() or call.arguments.unfinished()
    is_awaited = call.is_open and call.has_no_input()
    return state.stops_sent >= call.position and (is_awaited or call.arguments.unfinished())


# Usage


def message_delta_without_usage(state: AnthropicState, event: Json) -> bool:
    """For an event whose `usage` has no output count. Return whether `delta` had one."""
    state.mended("missing-field", "usage")
    given, inside = mapping(event.get("usage")), mapping(event["delta"].pop("usage", None))
    usage = given | {key: value for key, value in inside.items() if given.get(key) is None}
    whole_counts(state, usage)
    if count(usage.get("output_tokens")) is None:
        usage.pop("output_tokens", None)
    state.add_usage(usage)
    event["usage"] = _with_output_count(state, usage)
    return "output_tokens" in usage


def zeroed_counts(state: AnthropicState, usage: Json) -> None:
    """Some servers write 0 for a count that they gave earlier. A request always has input."""
    suspects = [] if any(map(usage.get, _INPUT_COUNTS)) else list(_INPUT_COUNTS)
    if state.message.get("stop_reason"):
        suspects.append("output_tokens")
    for key in suspects:
        if usage.get(key) == 0 and (earlier := count(state.usage.get(key))):
            state.mended("erased-field", "usage")
            usage[key] = earlier


def usage_on_message_stop(state: AnthropicState, event: Json) -> None:
    """Some gateways give the cache counts only there, where clients do not look."""
    usage = mapping(event["usage"])
    if _add_misplaced_usage(state, usage):
        state.faults.add("missing-field", "usage is on message_stop")
    state.usage_is_final |= bool(count(usage.get("output_tokens")))


def _add_misplaced_usage(state: AnthropicState, usage: Json) -> bool:
    """Return whether it has counts that clients lack. A zero or a null replaces nothing."""
    whole_counts(state, usage)
    usage = {key: value for key, value in usage.items() if _is_usable(key, value)}
    has_new_counts = any(value and value != state.usage.get(key) for key, value in usage.items())
    state.usage |= {key: value for key, value in usage.items() if value or key not in state.usage}
    if has_new_counts:
        state.owed_delta["type"] = "message_delta"
    return has_new_counts


def _is_usable(key: str, value: Any) -> bool:
    return value is None or not key.endswith("_tokens") or count(value) is not None


def _with_output_count(state: AnthropicState, usage: Json) -> Json:
    return usage | {"output_tokens": count(state.usage.get("output_tokens")) or 0}


# The message's end


def erases_stop_reason(state: AnthropicState, event: Json) -> bool:
    """Whether a further `message_delta` has no reason, or `end_turn` after a limit or a filter.

    Such events are merged into `owed_delta`, which is sent once. Copying the real stop fields into
    each of them could make the output many times the size of the input.
    """
    reason, earlier = event["delta"].get("stop_reason"), state.message["stop_reason"]
    was_cut = wire.neutral_reason(earlier) in ("length", "content_filter", "malformed")
    if type(earlier) is not str or (
        reason and not (reason == "end_turn" and was_cut and state.stop_reason_is_last)
    ):
        return False
    state.faults.add("erased-field", "stop_reason")
    fields = event | event["delta"]
    state.add_fields({key: fields[key] for key in fields if key not in STOP_FIELDS})
    state.owed_delta |= event
    return True


def accepts_half_an_ending(state: AnthropicState) -> bool:
    """Whether a stream with only a stop reason, or only `message_stop`, counts as finished."""
    if state.stops_sent < len(state.blocks) or not (state.blocks or state.stop_reason_is_last):
        return False
    if any(block.kind == "tool" and block.arguments.unfinished() for block in state.blocks):
        return False
    return state.accept_doubtful_ending()


def send_owed_delta(state: AnthropicState) -> None:
    """Give clients the stop reason and all the counts, just before `message_stop`."""
    delta = state.owed_delta.get("delta", {})
    delta |= {key: state.message[key] for key in STOP_FIELDS if key in state.message}
    if not string(delta.get("stop_reason")):
        delta["stop_reason"] = "tool_use" if state.call_ids else "end_turn"
    usage = _with_output_count(state, state.usage)
    state.clean.append(state.owed_delta | {"type": "message_delta", "delta": delta, "usage": usage})
