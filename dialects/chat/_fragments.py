"""Mend the fragments of tool calls, and add them to their calls.

Clients want a call's index, type, id and whole name once, in its first fragment. Where those may
be unfinished, that fragment waits for one more chunk, and takes what comes of them.
"""

from dialects._base.json import Json, mapping, string
from dialects._base.mends import add_arguments, arguments_at, stand_in_id, text_at, wrong_type
from dialects._base.state import State
from dialects.chat._calls import Call, Calls
from dialects.chat._merge import merge
from dialects.chat._wire import CALL_KEYS, call_kind

# Providers allow 64 to 128 characters. Joining the pieces of an endless name would be quadratic.
_LONGEST_NAME = 4096


def add_fragment(state: State, calls: Calls, entry: Json, id_seed: str) -> Call | None:
    """Return the fragment's call, or `None` if it has to be dropped."""
    kind = call_kind(entry)
    if type(entry.get(kind)) is not dict and entry.get(kind) is not None:
        wrong_type(state, f"tool_calls[].{kind}", entry.pop(kind), "an object")
    body = entry.get(kind) or {}
    text = arguments_at(state, body, CALL_KEYS[kind])
    name = text_at(state, body, "name", "a call's name")
    if type(entry.get("id")) is int:
        state.mended("missing-field", "a call's id is a number")
        entry["id"] = str(entry["id"])
    id = text_at(state, entry, "id", "a call's id")
    label = entry.get("index") if type(entry.get("index")) in (int, str) else None

    call = calls.find(label, id, name, text)
    if call and name and name == call.name and not (id or text) and call.arguments.closed():
        call.is_named_again = True
    elif call and call.is_named_again and call.cannot_take(text):
        body["name"], call, state.changed = call.name, None, True
    elif id and call and calls.is_for_the_last(call, text):
        state.lost("bad-index", "a call's id and its arguments disagree")
    if call is None and not (id or name or text):
        state.mended("missing-field", "a call is empty")
        return None
    if call and kind != call.kind and (text or name):
        state.lost("wrong-type", "a call is both a function and custom")
        return None

    is_first = call is None
    if call is None:
        call = Call(len(calls.all), kind)
        call.header = entry
        calls.all.append(call)
    _mend_labels(state, call, entry, is_first)
    _take_id(state, calls, call, entry, id_seed)
    _take_body(
        state, call, entry[call.kind], None if call.header is None else call.header[call.kind]
    )
    calls.last = call
    if label is not None:
        calls.by_label[label] = call
    if state.content:
        merge(call.fields, _without_text(entry, call.kind))
    return call


def add_legacy_fragment(state: State, calls: Calls, body: Json) -> Call | None:
    """Add a delta's `function_call`. Return its call, unless it is blank."""
    name = text_at(state, body, "name", "function_call.name")
    if not (arguments_at(state, body, "arguments") or name):
        return None
    if calls.legacy is None:
        calls.legacy = Call(-1, "function")
        calls.legacy.header = {"function": body}
    call = calls.legacy
    _take_body(state, call, body, call.header and call.header["function"])
    return call


def may_be_unfinished(call: Call) -> bool:
    """Whether a call's first fragment, which has just come, may lack its id or part of its name."""
    assert call.header
    text = call.header[call.kind].get(CALL_KEYS[call.kind])
    if not call.name or call.name.endswith(("_", "-", ".")):
        return True
    # OpenAI's own has the id, the whole name and blank arguments.
    return not text if call.position < 0 else text is None or not call.id


def _mend_labels(state: State, call: Call, entry: Json, is_first: bool) -> None:
    kind = call.kind
    if type(entry.get("index")) is not int or entry["index"] != call.position:
        state.mended("bad-index", "tool_calls")
        entry["index"] = call.position
    if entry.get("type", None if is_first else kind) != kind:
        state.mended("missing-field", "a call's type")
        entry["type"] = kind
    if kind == "custom" and entry.get("function") is not None:
        state.mended("missing-field", "a custom call has a function")
        del entry["function"]
    if entry.get(kind) is None:
        state.mended("missing-field", f"a call's {kind}")
        entry[kind] = {}


def _take_id(state: State, calls: Calls, call: Call, entry: Json, id_seed: str) -> None:
    """The result keeps upstream's id, or none. Clients get one that they can use."""
    id, header = string(entry.get("id")), call.header
    is_taken = calls.by_id.get(id, call) is not call
    if id and call.id:
        state.mended("repeated-field" if id == call.id else "id-changed", "a call's id")
    elif id and is_taken:
        state.faults.add("repeated-call-id")
    elif id and entry is not header:
        state.mended("missing-field", "a call's id comes late")
    if id:
        calls.by_id[id] = call
        if entry is not header:
            del entry["id"]
    if header is not None and not call.id:
        usable = id if id and not is_taken else stand_in_id("call_", id_seed, call.position)
        state.changed |= usable != header.get("id")
        header["id"] = usable
    call.id = call.id or id


def _take_body(state: State, call: Call, body: Json, first_body: Json | None) -> None:
    """`first_body` is that of the call's header, unless that has gone out."""
    name = string(body.get("name"))
    if body is first_body:
        call.name = name
    elif name:
        state.mended("repeated-field", "a call's name")
        del body["name"]
        _extend_name(state, call, name.removeprefix(call.name), first_body)
    key = CALL_KEYS[call.kind]
    if text := body.get(key):
        call.has_text = True
        if call.kind == "function" and (call.id or call.name):
            add_arguments(state, call.arguments, body, key)
        else:  # free text, or all that shows that there is a call
            call.arguments.add(text)


def _extend_name(state: State, call: Call, more: str, first_body: Json | None) -> None:
    if more and len(call.name) > _LONGEST_NAME:
        state.lost("nameless-call", "its name does not end")
    elif more:
        call.name += more
        if first_body is None:  # Python's SDK would join the pieces, and Node's keep the last
            state.retraction = "a call's name went on after its start had gone out"
        else:
            first_body["name"] = call.name


def _without_text(entry: Json, kind: str) -> Json:
    """The text is in `Call.arguments`. A blank holds its place."""
    body, key = mapping(entry[kind]), CALL_KEYS[kind]
    return entry | {kind: body | {key: ""}} if body.get(key) else entry
