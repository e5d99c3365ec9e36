"""Check the events that close a text, an item or the response against what was streamed.

A closing event's text wins, unless it is blank. If it is longer than the deltas, the rest is sent
as one more delta. If it differs from them, clients have had wrong text, and outputs fail.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from dialects._json.values import Json, string
from dialects.responses import _mends as mends
from dialects.responses._events import text_delta, text_done
from dialects.responses._identity import keep_identity
from dialects.responses._items import Item, Part, unsent
from dialects.responses._wire import (
    ARGUMENTS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    ENDINGS,
    PROSE,
    READ_FROM_DELTAS,
    SUMMARY,
    Channel,
    text_of,
    texts_by_channel,
)

if TYPE_CHECKING:
    from dialects.responses._state import ResponsesState as State

NO_ARGUMENTS: Final = "{} \t\r\n"
"""Arguments that have only these characters count as blank."""


# Texts


def other_text(state: State, part: Part, holder: Json) -> None:
    """For a closing event whose text, in `holder`, is not that of the deltas."""
    channel, item = part.channel, state.items.all[part.output_index]
    text = holder[channel.key]
    if is_blank(text, [part]):
        state.mended("empty-output", "a text's closing event")
        holder[channel.key] = part.so_far()[channel.key]
    elif channel.parts or part.size:
        _catch_up(state, item, channel, [part], text)
    elif text:
        # Arguments need no deltas. Until `output_item.done`, some may still come to repeat these.
        part.given = text.encode()


def is_blank(text: str, parts: list[Part]) -> bool:
    """Whether a closing event has nothing where these parts have text. `{}` counts as nothing."""
    if not text:
        return any(part.size or part.given for part in parts)
    if not parts or parts[0].channel is not ARGUMENTS or text.strip(NO_ARGUMENTS):
        return False
    return bool((parts[0].given or parts[0].utf8).strip(NO_ARGUMENTS.encode()))


def _catch_up(state: State, item: Item, channel: Channel, parts: list[Part], text: str) -> None:
    """Make these parts equal their closing text, and send clients what the deltas lacked."""
    given = parts[0].given.decode() if parts and channel in READ_FROM_DELTAS else ""
    for waiting in parts:
        if waiting.given:
            mends.stop_waiting_for_deltas(state, waiting)
    rest = unsent(parts, text) if text.startswith(given) else None
    if rest == "":
        return
    if rest is None and (arguments := parts[0].arguments):
        if arguments.closed() and arguments.new_part_of(text) == "":  # the same, spelled otherwise
            return
        if arguments.placeholder and arguments.is_braces() and text.lstrip().startswith("{"):
            rest = text
    if rest is None:
        retract(state, parts)
        for wrong in parts:
            wrong.restart(text if wrong is parts[0] else "")
        return
    had_deltas = any(part.size for part in parts)
    part = parts[-1] if parts else None
    if not (had_deltas or channel in READ_FROM_DELTAS):
        if part is None:  # clients get no events for it
            part = item.add_part(channel, None, channel.blank_part())
            part.text_is_done = part.is_done = True
        part.restart(text)
        return
    if had_deltas or not item.is_implied:
        state.faults.add("text-mismatch", "the deltas lack its end")
    part = part or mends.start_part(state, item, channel, None, channel.blank_part())
    delta = text_delta(part.address(), channel, rest)
    state.has_output = True
    state.append(part, delta)
    state.insert(delta)


def retract(state: State, sent: list[Part]) -> None:
    """Fail the outputs for wrong text, but not for a reasoning summary, which OpenAI may redo."""
    state.faults.add("text-mismatch")
    if not sent or any(part.channel is not SUMMARY for part in sent):
        state.retraction = state.retraction or "the text that was streamed is not the final text"


# Items


def item_done_by(state: State, event: Json, fields: Json) -> Item | None:
    """The open item that an `output_item.done` is for, started if need be. `None` drops it."""
    kind, label, items = fields["type"], event.get("output_index"), state.items
    call_id = string(fields.get("call_id"))
    named = items.with_id(kind, fields.get("id"))
    item = mends.find_item(state, kind, label, fields.get("id"))
    call = items.calls.get(call_id)
    if call and call.kind == kind and not (item and item.call_id in ("", call_id)):
        item = named = call
    if item and item.is_open:
        return item
    if item and call_id in ("", item.call_id):
        is_in_place = items.at(kind, label) is item
        is_same = item.was_done_with(fields, state.limit)
        if (is_same and (named or (is_in_place and kind in PROSE))) or (
            named and not text_of(fields)
        ):
            state.faults.add("stray-stop")
            item.has_late_text &= not (is_same and item.is_added_again)
            return None
        if named and is_in_place and not item.is_added_again:
            state.faults.add("stray-stop")
            keep_identity(state, item, fields)
            revise(state, item, fields)
            return None
        item.has_late_text &= not item.is_added_again  # it was the new call's
    state.faults.add("missing-block-start")
    if state.blank_call:
        close_blank_call(state, state.blank_call)
    return mends.announce(state, label, fields)


def moves_on(state: State, call: Item, event: Json) -> bool:
    """Whether this event is not about the call, whose held `done` must then be sent first."""
    if event["type"] == DONE or event["type"] in ENDINGS:  # which may bring its arguments
        return False
    channel = DELTA_EVENTS.get(event["type"]) or DONE_EVENTS.get(event["type"])
    label, id = event.get("output_index"), event.get("item_id")
    return channel is None or state.items.find(channel.item, label, id) is not call


def close_blank_call(state: State, call: Item, *, is_too_early: bool = False) -> None:
    """Apply the `done` that was held, unless arguments followed, as in OpenRouter's last event."""
    done, state.blank_call = state.release_event(call.position), None
    if is_too_early or call.has_text:
        state.faults.add("stray-stop", "a call is done before its arguments")
    else:
        state.close_item(call, done)


def check_texts(state: State, item: Item, fields: Json) -> None:
    """Check an open item's deltas against its final fields, which may have other parts."""
    texts, parts = texts_by_channel(fields), item.all_parts()
    whole = "".join(texts.values())
    earlier = item.continues
    restates = earlier and earlier.has_text and unsent(earlier.all_parts(), whole) is not None
    if is_blank(whole, parts) or (restates and item.has_text):
        state.mended("empty-output", "an item")
        copy_texts(item.so_far(), fields)
        _stream_given_text(state, item)
        return
    if item.kind == "message":  # reasoning's final fields may lack its summary or its text
        texts = {part.channel: "" for part in parts if part.size} | texts
    for channel, text in texts.items():
        _catch_up(state, item, channel, item.parts_in(channel), text)
    if whole:
        state.has_output = True


def _stream_given_text(state: State, item: Item) -> None:
    """For text that was only ever in an `added`."""
    for part in item.all_parts():
        if part.given:
            _catch_up(state, item, part.channel, [part], part.given.decode())


def copy_texts(source: Json, target: Json) -> None:
    for channel, text in texts_by_channel(source).items():
        if text:
            key = channel.parts or channel.key
            target[key] = source[key]


def revise(state: State, item: Item, fields: Json) -> None:
    """An item that has gone out as done turns out to have another text."""
    retract(state, item.all_parts())
    for parts in item.parts.values():
        del parts[1:]  # they are wrong, and would slow each further revision
    for part in item.all_parts():
        part.restart("")
    # Later events are compared with the parts, which are all that is kept without content.
    for channel, text in texts_by_channel(fields).items():
        parts = item.parts_in(channel) or [item.add_part(channel, None, channel.blank_part())]
        parts[0].restart(text)
    item.close(fields, content=state.content)
    item.has_late_text = False


def close_for_upstream(
    state: State, item: Item, final: Json | None, *, is_cut: bool = False
) -> None:
    """Insert the closing events of an item, since Codex reads only `output_item.done`."""
    if final:
        check_texts(state, item, final)
    else:
        _stream_given_text(state, item)
        final = _as_streamed(item, is_cut=is_cut)
    for part in item.all_parts():
        channel, place, so_far = part.channel, part.address(), part.so_far()
        if channel.key and not part.text_is_done:
            state.insert(text_done(place, channel, so_far[channel.key]))
        if channel.parts and not part.is_done:
            state.insert({"type": f"{channel.part_event}.done", **place, "part": so_far})
    done = {"type": DONE, "output_index": item.position, "item": final}
    state.close_item(item, state.numbered(done))


def _as_streamed(item: Item, *, is_cut: bool) -> Json:
    final = item.so_far()
    if item.kind == "function_call":
        arguments = item.parts[""][0].arguments
        is_cut = is_cut or (arguments is not None and arguments.unfinished())
        if not (is_cut or item.has_text):
            final["arguments"] = item.fields.get("arguments", "")  # `{}`, if it was added so
    if is_cut or "status" in final:
        final["status"] = "incomplete" if is_cut else "completed"
    return final
