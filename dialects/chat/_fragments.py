"""Mend the fragments of tool calls, and add them to their calls.

Clients want a call's index, type, id and whole name once, in its first fragment (the *header*).
If the id or name may be unfinished, the header is held for one more chunk and completed from it.
"""

from dialects._base.mends import (
    add_arguments,
    arguments_at,
    renumber,
    stand_in_id,
    text_at,
    wrong_type,
)
from dialects._base.state import State
from dialects._json.values import Json, string
from dialects.chat._calls import Calls, ChatCall
from dialects.chat._merge import merge
from dialects.chat._wire import CALL_KEYS, call_kind

# Providers allow 64 to 128 characters. Joining the pieces of an endless name would be quadratic.
_LONGEST_NAME = 4096


def add_fragment(state: State, calls: Calls, entry: Json) -> ChatCall | None:
    """Return the fragment's call, or `None` if it has to be dropped.

    Fast path: a fragment that is written as OpenAI writes them takes a quarter of the time.
    """
    body, index, call = entry.get("function"), entry.get("index"), calls.last
    if type(body) is dict and type(text := body.get("arguments")) is str and type(index) is int:
        id, name = entry.get("id"), body.get("name")
        if not (id or name):
            # An opening brace may be another call's, and a new field has to be kept.
            if (
                call
                and _is_like(entry, call)
                and calls.by_label.get(index) is call
                and ("{" not in text or call.arguments.blank)
            ):
                if text:
                    call.has_text = True
                    add_arguments(state, call.arguments, body, "arguments")
                return call
        elif index == len(calls.all) and index not in calls.by_label and _is_header(entry, calls):
            if not (text and call and call.arguments.unfinished()):  # which it may continue
                return _open(state, calls, entry)
    call = _add_any_fragment(state, calls, entry)
    if call and call.kind == "function" and (call.id or call.name) and index == call.position:
        if type(body) is dict and type(index) is int:
            call.expected = entry | {"function": body.copy()}
    return call


def _is_like(entry: Json, call: ChatCall) -> bool:
    """Whether the fragment differs from the call's last only in its text."""
    if call.expected is None:
        return False
    call.expected["function"]["arguments"] = entry["function"]["arguments"]
    return entry == call.expected


def _is_header(entry: Json, calls: Calls) -> bool:
    id, name = entry.get("id"), entry["function"].get("name")
    if not (id and name and type(id) is type(name) is str) or id in calls.by_id:
        return False
    return entry.get("type") == "function" and len(entry) == 4 and len(entry["function"]) == 2


def _open(state: State, calls: Calls, header: Json) -> ChatCall:
    body, index = header["function"], header["index"]
    call = calls.last = calls.by_label[index] = calls.by_id[header["id"]] = ChatCall(
        index, "function"
    )
    calls.all.append(call)
    call.id, call.name, call.header = header["id"], body["name"], header
    call.fields = header | {"function": body | {"arguments": ""}}
    call.expected = {"index": index, "function": {}}
    if body["arguments"]:
        call.has_text = True
        add_arguments(state, call.arguments, body, "arguments")
    return call


def _add_any_fragment(state: State, calls: Calls, entry: Json) -> ChatCall | None:
    kind = call_kind(entry)
    if type(entry.get(kind)) is not dict and entry.get(kind) is not None:
        wrong_type(state, f"tool_calls[].{kind}", entry.pop(kind), "an object")
    body = entry.get(kind) or {}
    text = arguments_at(state, body, CALL_KEYS[kind])
    name = text_at(state, body, "name", "a call's name")
    if type(entry.get("id")) is int:  # as from MiniMax and GLM
        state.mended("missing-field", "a call's id is a number")
        entry["id"] = str(entry["id"])
    id = text_at(state, entry, "id", "a call's id")
    label = entry.get("index") if type(entry.get("index")) in (int, str) else None

    # In a whole response each entry is a call, even where two have one id.
    call = None if "unstreamed-body" in state.faults.found else calls.find(label, id, name, text)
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
        call = ChatCall(len(calls.all), kind)
        call.header = entry
        calls.all.append(call)
    call.expected = None
    _mend_labels(state, call, entry, is_first)
    _take_id(state, calls, call, entry)
    _take_body(
        state, call, entry[call.kind], None if call.header is None else call.header[call.kind]
    )
    calls.last = call
    if label is not None:
        calls.by_label[label] = call
    if state.content:
        body = without_text(entry[call.kind], CALL_KEYS[call.kind])
        merge(call.fields, entry | {call.kind: body}, call.owned)
    return call


def add_legacy_fragment(state: State, calls: Calls, body: Json) -> ChatCall | None:
    """Add a delta's `function_call`. Return its call, unless it is blank."""
    name = text_at(state, body, "name", "function_call.name")
    if not (arguments_at(state, body, "arguments") or name):
        return None
    if calls.legacy is None:
        calls.legacy = ChatCall(-1, "function")
        calls.legacy.header = {"function": body}
    call = calls.legacy
    _take_body(state, call, body, call.header and call.header["function"])
    return call


def may_be_unfinished(call: ChatCall) -> bool:
    """Whether a call's first fragment, which has just come, may lack its id or part of its name."""
    assert call.header
    text = call.header[call.kind].get(CALL_KEYS[call.kind])
    if not call.name or call.name.endswith(("_", "-", ".")):
        return True
    # OpenAI's own has the id, the whole name and blank arguments.
    return not text if call.position < 0 else text is None or not call.id


def _mend_labels(state: State, call: ChatCall, entry: Json, is_first: bool) -> None:
    kind = call.kind
    renumber(state, entry, "index", call.position)
    if entry.get("type", None if is_first else kind) != kind:
        state.mended("missing-field", "a call's type")
        entry["type"] = kind
    if kind == "custom" and entry.get("function") is not None:
        state.mended("missing-field", "a custom call has a function")
        del entry["function"]
    if entry.get(kind) is None:
        state.mended("missing-field", f"a call's {kind}")
        entry[kind] = {}


def _take_id(state: State, calls: Calls, call: ChatCall, entry: Json) -> None:
    """The result keeps upstream's id, or none. Clients get one that they can use."""
    id, header = string(entry.get("id")), call.header
    is_taken = calls.by_id.get(id, call) is not call
    if id and call.id:
        state.mended("repeated-field" if id == call.id else "id-changed", "a call's id")
    elif id and is_taken:
        state.faults.add("repeated-call-id")
    elif id and header is None:
        state.mended("missing-call-id", "it comes after the call has gone out with a stand-in")
    elif id and entry is not header:
        state.mended("missing-field", "a call's id comes late")
    if id:
        calls.by_id[id] = call
        if entry is not header:
            del entry["id"]
    if header is not None and not call.id:
        usable = id if id and not is_taken else stand_in_id("call_", calls.id_seed, call.position)
        state.changed |= usable != header.get("id")
        header["id"] = usable
    call.id = call.id or id


def _take_body(state: State, call: ChatCall, body: Json, first_body: Json | None) -> None:
    """`first_body` is the body of the call's header, or `None` once the header has been sent."""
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
        if call.kind == "function":
            add_arguments(state, call.arguments, body, key)
        else:  # free text
            call.arguments.add(text)


def _extend_name(state: State, call: ChatCall, more: str, first_body: Json | None) -> None:
    if more and len(call.name) > _LONGEST_NAME:
        state.lost("nameless-call", "its name does not end")
    elif more:
        call.name += more
        if first_body is None:  # Python's SDK would join the pieces, and Node's keep the last
            state.retraction = "a call's name went on after its start had gone out"
        else:
            first_body["name"] = call.name


def without_text(body: Json, key: str) -> Json:
    """Blank a call's text, which `ChatCall.arguments` has. The key stays, to keep its order."""
    return body | {key: ""} if body.get(key) else body.copy()
