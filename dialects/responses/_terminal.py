"""Reconcile a terminal event's output with the items that were streamed.

Clients read one or the other: the SDKs the terminal event, and Codex the items. So each gets what
only the other has.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import TYPE_CHECKING

from dialects._base.building import cuts_short
from dialects._base.mends import objects_at, own_word
from dialects._json.values import Json, count, mapping, string, whole
from dialects._result import Usage
from dialects.responses import _closing as closing
from dialects.responses import _mends as mends
from dialects.responses._identity import for_clients, is_nameless, keep_identity
from dialects.responses._items import Item, unsent
from dialects.responses._wire import (
    CALLS,
    FAILED,
    INCOMPLETE_WORDS,
    PROSE,
    REFUSAL,
    TEXT,
    Channel,
    neutral_reason,
    text_of,
    texts_by_channel,
)

if TYPE_CHECKING:
    from dialects.responses._state import ResponsesState as State

Pairs = list[tuple[Json, Item | None]]

_ENCRYPTED: Json = {"encrypted_content": None}
_DETAILS = {"input_tokens_details": "cached_tokens", "output_tokens_details": "reasoning_tokens"}


def close_response(state: State, event: Json) -> None:
    """Mend the event's response in place for the `Result`. Clients get it with any stand-ins."""
    response = event["response"]
    if event["type"] != "response.completed" or response.get("status") != "completed":
        _name_ending(state, event)
    if not (state.content and _is_as_streamed(response.get("output"), state.items.all)):
        pairs = _reconcile(state, response)
        output = [for_clients(state, item, fields) if item else fields for fields, item in pairs]
        event["response"] = response | {"output": output}
    if state.finished:
        _judge_calls(state, response)
        if response.get("usage") is not None and not _has_all_counts(state.usage):
            _fill_usage(state, event, response)
    state.clean.append(event)


def _is_as_streamed(output: object, items: list[Item]) -> bool:
    """Fast path: such an output needs no pairing, which is a tenth of a long stream's time."""
    if type(output) is not list or len(output) != len(items):
        return False
    for item in items:
        fields = output[item.position]
        if item.is_open or item.stand_ins:
            return False
        # OpenAI encrypts reasoning anew for each event.
        if fields != item.fields and mapping(fields) | _ENCRYPTED != item.fields | _ENCRYPTED:
            return False
    return True


def _name_ending(state: State, event: Json) -> None:
    response = event["response"]
    status = response.get("status")
    if event["type"] == "response.done":  # the Realtime API's name, which some gateways use
        state.mended("missing-field", "`response.done` for a terminal event")
        ending = "incomplete" if status == "incomplete" else "completed"
        event["type"] = f"response.{ending}" if state.finished else FAILED
    ending = event["type"].removeprefix("response.")
    if state.finished and status not in (ending, "incomplete"):
        if status is not None or ending == "incomplete":
            state.fill(response, "status", ending)
    details = mapping(response.get("incomplete_details"))
    if string(details.get("reason")) not in ("", *INCOMPLETE_WORDS.values()):
        own_word(state, details, "reason", INCOMPLETE_WORDS)


def _reconcile(state: State, response: Json) -> Pairs:
    given = objects_at(state, response, "output", "output")
    pairs = _pair(state, [fields for fields in given if mends.usable_item(state, fields)])
    left_out = _left_out(state, pairs)
    if call := state.blank_call:
        has_text = any(item is call and text_of(fields).strip("{} ") for fields, item in pairs)
        closing.close_blank_call(state, call, is_too_early=has_text and state.finished)
    if state.finished:
        said = [texts_by_channel(fields) for fields, _ in pairs if fields["type"] == "message"]
        blank = {item for fields, item in pairs if item and _is_blank(item, fields)}
        _close_items(state, pairs, is_cut=response.get("status") == "incomplete")
        pairs = [(fields, item or _stream_late(state, fields)) for fields, item in pairs]
        if any(any(texts.values()) for texts in said):
            _check_messages(state, said, blank)
    for fields, item in pairs:
        if item and (item.kind != "reasoning" or item.is_open) and _is_blank(item, fields):
            state.mended("empty-output", "an item")
            closing.copy_texts(item.so_far(), fields)
    if not pairs and state.finished:
        left_out = [item for item in state.items.all if not is_nameless(item)]
        if left_out or response.get("output") is None:
            state.mended("empty-output")
    elif pairs and left_out:
        state.mended("empty-output", "an item is left out")
    else:
        left_out = []
    pairs = _interleave(pairs, left_out)
    response["output"] = [fields for fields, _ in pairs]
    return pairs


def _pair(state: State, output: list[Json]) -> Pairs:
    """Match the final items to the streamed ones.

    Some gateways change or reuse ids, so try the most reliable fields first (see `_marks`), and
    break ties by position.
    """
    marks = [_marks_of(fields) for fields in output]
    found: list[Item | None] = [None] * len(output)
    free = dict.fromkeys(state.items.all)
    for rank in range(_RANKS if output else 0):
        alike: dict[Hashable, deque[Item]] = defaultdict(deque)
        for item in free:
            text = item.fields["arguments"] if item.kind == "function_call" else item.has_text
            mark = _marks(item.upstream_id, item.call_id, item.name, text)[rank]
            # A message or reasoning that was closed empty cannot take text, which needs a new item.
            is_spent = item.kind in PROSE and not (item.is_open or text)
            # A call with a name is never taken for one with another.
            if mark and not (rank and is_spent) and not (mark is True and item.name):
                alike[item.kind, mark].append(item)
        for index, fields in enumerate(output):
            if not found[index] and (candidates := alike.get((fields["type"], marks[index][rank]))):
                found[index] = item = candidates.popleft()
                del free[item]
        if not free:
            break
    return list(zip(output, found, strict=True))


def _marks_of(fields: Json) -> tuple[Hashable, ...]:
    text = fields["arguments"] if fields["type"] == "function_call" else text_of(fields) != ""
    id, call_id, name = (string(fields.get(key)) for key in ("id", "call_id", "name"))
    return _marks(id, call_id, name, text)


def _marks(id: str, call_id: str, name: str, text: Hashable) -> tuple[Hashable, ...]:
    return (id, call_id, text), call_id and (id, call_id), call_id, id, (name, text), name, True


_RANKS = len(_marks("", "", "", None))


def _left_out(state: State, pairs: Pairs) -> list[Item]:
    """The streamed items that the terminal event lacks, but for text that it may have merged."""
    paired = {item for _, item in pairs}
    with_text = {fields["type"] for fields, _ in pairs if text_of(fields)}
    return [
        item
        for item in state.items.all
        if item not in paired
        and (
            (item.kind in CALLS and not is_nameless(item))
            or (item.kind in PROSE and item.has_text and item.kind not in with_text)
        )
    ]


def _interleave(pairs: Pairs, left_out: list[Item]) -> Pairs:
    merged: Pairs = []
    waiting = deque(left_out)
    for fields, item in pairs:
        while item and waiting and waiting[0].position < item.position:
            merged.append((waiting[0].so_far(), waiting.popleft()))
        merged.append((fields, item))
    return merged + [(item.so_far(), item) for item in waiting]


def _is_blank(item: Item, fields: Json) -> bool:
    """Whether the terminal event has nothing, or a call's `{}`, where the item had text."""
    text = text_of(fields)
    if item.kind == "function_call" and text and not text.strip(closing.NO_ARGUMENTS):
        return bool(item.so_far()["arguments"].strip(closing.NO_ARGUMENTS))
    return not text and item.has_text


def _close_items(state: State, pairs: Pairs, *, is_cut: bool) -> None:
    finals = {item: fields for fields, item in pairs if item}
    final_ids = {item.upstream_id for item in finals} - {""}
    for item in state.items.all:
        final = finals.get(item)
        if item.kind == "reasoning" and not final and item.upstream_id in final_ids:
            if item.has_text:  # it was streamed twice
                closing.retract(state, item.all_parts())
        if not item.is_open:
            if final:
                _check_done_item(state, item, final)
        elif final is None and is_nameless(item):
            state.lost("nameless-call", "its output_item.added never came")
        elif final is None or item.kind in PROSE or item.kind in CALLS:
            state.faults.add("missing-block-stop")
            is_last = item is state.items.all[-1]
            closing.close_for_upstream(state, item, final, is_cut=is_cut and is_last)
        else:  # OpenAI itself leaves some of its own tools' items open
            keep_identity(state, item, final)


def _check_done_item(state: State, item: Item, final: Json) -> None:
    # A message that has another id only here harms no client.
    if item.kind in CALLS or "id-changed" in state.faults.found or not string(final.get("id")):
        item.call_id = item.call_id or string(final.get("call_id"))
        keep_identity(state, item, final)
    if item.kind == "reasoning":
        for channel, text in texts_by_channel(final).items():
            if text and (parts := item.parts_in(channel)) and unsent(parts, text) != "":
                closing.retract(state, parts)
    elif item.kind in CALLS and not _is_blank(item, final):
        if not item.was_done_with(final, state.limit):
            closing.revise(state, item, final)


def _stream_late(state: State, fields: Json) -> Item | None:
    """Stream an item that only the terminal event has, if it is one that agents act on."""
    kind = fields["type"]
    state.has_output = state.has_output or kind not in PROSE
    if not (kind in CALLS or (kind in PROSE and text_of(fields))):
        return None
    state.faults.add("unstreamed-item")
    item = mends.announce(state, None, fields)
    closing.close_for_upstream(state, item, fields)
    return item


def _check_messages(state: State, said: list[dict[Channel, str]], blank: set[Item]) -> None:
    """All messages are compared as one text, since gateways merge them."""
    sent = [item for item in state.items.all if item.kind == "message" and item not in blank]
    for channel in (TEXT, REFUSAL):
        text = "".join(texts.get(channel, "") for texts in said)
        parts = [part for item in sent for part in item.parts_in(channel)]
        rest = unsent(parts, text)
        if rest is None:
            closing.retract(state, parts)
        elif rest:  # its message is done, so it needs another
            state.faults.add("text-mismatch", "the deltas lack its end")
            content = [channel.blank_part() | {channel.key: rest}]
            tail = {"type": "message", "role": "assistant", "status": "completed"}
            item = mends.announce(state, None, tail | {"content": content})
            closing.close_for_upstream(state, item, tail | {"id": item.id, "content": content})


def _judge_calls(state: State, response: Json) -> None:
    items = state.items.all
    for item in items:
        if item.has_late_text and item.kind in CALLS:
            state.lost("late-delta", "a call's arguments")
        if item.kind == "function_call" and not item.is_open:
            arguments = item.fields["arguments"]
            if arguments.strip() and type(whole(arguments, state.limit)) is not dict:
                if not (item is items[-1] and cuts_short(neutral_reason(response))):
                    state.faults.add("invalid-arguments")


def _has_all_counts(usage: Usage | None) -> bool:
    if usage is None or not usage.final:
        return False
    details = usage.cache_read_tokens, usage.reasoning_tokens
    total = count(usage.raw.get("total_tokens"))
    return None not in (usage.input_tokens, usage.output_tokens, total, *details)


def _fill_usage(state: State, event: Json, response: Json) -> None:
    """Codex fails the whole turn if a count that it expects is missing. Only clients get our 0s."""
    usage = filled = mapping(response["usage"])
    if not usage:
        state.mended("missing-field", "usage")
        response["usage"] = event["response"]["usage"] = None
        return
    if count(usage.get("total_tokens")) is None:
        total = (count(usage.get("input_tokens")) or 0) + (count(usage.get("output_tokens")) or 0)
        state.fill(usage, "total_tokens", total)
    for name in ("input_tokens", "output_tokens"):
        if count(usage.get(name)) is None:
            filled = filled | {name: 0}
    for key, name in _DETAILS.items():
        if type(usage.get(key)) is dict and count(usage[key].get(name)) is None:
            filled = filled | {key: usage[key] | {name: 0}}
    if filled is not usage:
        state.mended("missing-field", "a token count")
        event["response"] = event["response"] | {"usage": filled}
