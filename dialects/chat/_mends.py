"""Chat providers' mistakes within a choice. Each function mends one habit, in place.

Those in tool calls are in `_fragments.py`, and those around the choices in `_openai/envelope.py`.
"""

from typing import Any

from dialects._base.mends import objects_at, renumber, text_at, wrong_type
from dialects._base.state import State
from dialects._json.values import Json, mapping, objects, string
from dialects.chat._calls import Calls
from dialects.chat._choice import ChatChoice
from dialects.chat._wire import THOUGHT_LISTS, thought_key

# What OpenAI itself gives for a token that is all but impossible.
_LEAST_LOGPROB = -9999.0


def misplaced_delta(state: State, choice: ChatChoice, entry: Json) -> None:
    """The SDK takes a choice's index for its place in a list, and needs a delta."""
    renumber(state, entry, "index", choice.position)
    delta = entry.get("delta")
    if type(delta) is dict and "message" not in entry:
        return
    # Some servers send an unstreamed or a legacy choice as a chunk. Others add a `message`.
    if type(delta) is dict and delta.get("content"):
        choice.from_messages = None
    else:
        _delta_from_message(state, choice, entry)
    if message := entry.pop("message", None):
        # Node's SDK would replace the message that it has assembled with this one.
        repeats = state.has_output and entry["delta"] is not message
        state.mended("repeated-field" if repeats else "missing-field", "message")


def _delta_from_message(state: State, choice: ChatChoice, entry: Json) -> None:
    delta, message = entry.get("delta"), mapping(entry.get("message"))
    says_something = any(value for key, value in mapping(delta).items() if key != "role")
    is_recap = says_something or (choice.has_role and state.has_output)
    if is_recap and (says_something or choice.from_messages is None):
        choice.from_messages, message = None, {}
    if type(delta) is not dict:
        wrong_type(state, "delta", delta, "an object")
        entry["delta"] = {"content": entry["text"]} if string(entry.get("text")) else {}
    if any(value for key, value in message.items() if key != "role") or (message and not delta):
        state.mended("missing-field", "delta")
        entry["delta"] = message
        if text := string(message.get("content")):
            message["content"] = _new_part_of_message(state, choice, text, entry)


def _new_part_of_message(state: State, choice: ChatChoice, text: str, entry: Json) -> str:
    """The new part of a message's text. Some servers send pieces, and others all text so far."""
    so_far = choice.from_messages
    if so_far is not None and choice.messages_repeat is None:
        is_more = len(text) > len(so_far) or bool(entry.get("finish_reason"))
        choice.messages_repeat = is_more and text.startswith(so_far)
    choice.from_messages = text
    if so_far is None or not choice.messages_repeat:
        return text
    if not text.startswith(so_far):
        state.lost("text-mismatch", "messages that repeated the text so far no longer do")
    return text.removeprefix(so_far)


def role_once(state: State, choice: ChatChoice, delta: Json) -> None:
    """Clients need the role in a choice's first delta. Python's SDK would join a second to it."""
    role = delta.get("role")
    if not choice.has_role:
        choice.has_role = True
        choice.opens_with_role = type(role) is str and role.isidentifier()
        if not choice.opens_with_role:
            state.mended("missing-field", "role")
            delta["role"] = "assistant"
        choice.message["role"] = delta["role"]
    elif role is not None:
        state.mended("repeated-field", "role")
        choice.repeats_role |= bool(role)
        del delta["role"]


def text_of_wrong_type(state: State, delta: Json, key: str) -> str:
    if type(delta[key]) is int:  # a gateway has parsed a token such as "6" as JSON
        state.mended("missing-field", f"{key} is a number")
        delta[key] = str(delta[key])
    return text_at(state, delta, key, key)


def has_thought(state: State, key: str, entries: list[Any]) -> bool:
    """Check the texts in a list such as `reasoning_details`. Return whether any is not blank."""
    found = False
    for entry in entries:
        if type(entry) is dict and (text_key := thought_key(entry)):
            found |= bool(text_at(state, entry, text_key, f"{key}[].{text_key}"))
    return found


def content_as_parts(state: State, delta: Json) -> None:
    """Mistral's thinking and text parts, as the strings that clients read."""
    state.mended("content-parts")
    if len(delta) == 1 and (thought := _lone_thought(delta["content"])):
        delta["content"], delta["reasoning_content"] = "", thought
        return
    texts, thoughts, others = [], [], []
    for part in delta["content"]:
        kind = mapping(part).get("type")
        if type(part) is str:
            texts.append(part)
        elif type(part) is not dict:
            wrong_type(state, "content[]", part, "an object")
        elif kind in ("text", "output_text"):
            texts.append(text_at(state, part, "text", "content[].text"))
        elif kind == "thinking" and type(part.get("thinking")) is list:
            inner = objects_at(state, part, "thinking", "content[].thinking")
            thoughts += [text_at(state, piece, "text", "thinking[].text") for piece in inner]
        elif kind == "thinking":
            thoughts.append(text_at(state, part, "thinking", "content[].thinking"))
        else:
            others.append(part)
    delta["content"] = "".join(texts)
    if any(thoughts):
        before = text_at(state, delta, "reasoning_content", "reasoning_content")
        delta["reasoning_content"] = before + "".join(thoughts)
    if others:
        delta["content_parts"] = others


def _lone_thought(parts: list[Any]) -> str:
    """Fast path, three times as quick, for the one piece of thinking that most deltas have."""
    try:
        [part] = parts
        [piece] = part["thinking"]
        return string(piece["text"]) if part["type"] == "thinking" else ""
    except (KeyError, TypeError, ValueError):
        return ""


def mirrored_call(state: State, delta: Json) -> None:
    """Some send each fragment in `function_call` as well, for older clients."""
    legacy = delta["function_call"]
    functions = (entry.get("function") for entry in objects(delta.get("tool_calls")))
    if type(legacy) is not dict:
        if legacy is not None:
            wrong_type(state, "function_call", legacy, "an object")
        delta["function_call"] = None
    elif legacy in functions and any(legacy.values()):
        state.mended("repeated-field", "function_call")
        delta["function_call"] = None


def call_mirrored_apart(state: State, choice: ChatChoice, calls: Calls) -> None:
    """Drop a `function_call` that repeats a tool call in other fragments, once both are whole.

    No model makes calls of both kinds, and a message could not say in which order they came.
    """
    assert calls.legacy
    said = calls.legacy.name, calls.legacy.arguments.utf8
    if any((call.name, call.arguments.utf8) == said for call in calls.all):
        state.faults.add("repeated-field", "function_call")
        state.retraction = "a call had gone out a second time, as `function_call`"
        calls.legacy = choice.message["function_call"] = None
    elif calls.all:
        state.faults.lose("mixed-calls")


def audio_id_once(state: State, choice: ChatChoice, audio: Json) -> None:
    if audio.get("id") and choice.has_audio_id:
        state.mended("repeated-field", "audio.id")
        del audio["id"]
    choice.has_audio_id |= bool(audio.get("id"))


def indexes_in_lists(state: State, choice: ChatChoice, key: str, entries: list[Any]) -> None:
    """The SDK raises on a second list of objects, such as annotations, with no indexes.

    The response has the entries already, so only clients get these.
    """
    before = choice.list_lengths.get(key, 0)
    choice.list_lengths[key] = before + len(entries)
    for offset, entry in enumerate(entries if before else ()):
        if type(entry) is dict and "index" not in entry:
            state.mended("bad-index", f"{key!a:.40}")
            entries[offset] = entry | {"index": 0 if key in THOUGHT_LISTS else before + offset}


def null_logprobs(state: State, entry: Json) -> None:
    """The AI SDK refuses a chunk in which a token has no `logprob`, and so loses its text."""
    logprobs = entry["logprobs"]
    if type(tokens := logprobs.get("content")) is list and lacks_logprob(tokens):
        state.mended("missing-field", "logprob")
        for token in objects(tokens):
            _omitted_zero(token)
        entry["logprobs"] = logprobs | {"content": _with_least(tokens)}  # the response keeps null


def _omitted_zero(token: Json) -> None:
    """Go servers leave out a `logprob` of 0, but the token's own entry among the top has it."""
    for other in objects(token.get("top_logprobs")):
        if other.get("logprob") == 0 and other.get("token") == token.get("token"):
            token.setdefault("logprob", 0)


def lacks_logprob(tokens: list[Any]) -> bool:
    for token in tokens:
        if type(token) is dict:
            if token.get("logprob") is None:
                return True
            others = token.get("top_logprobs")
            if others and type(others) is list and lacks_logprob(others):
                return True
    return False


def _with_least(tokens: list[Any]) -> list[Json]:
    copies = [token.copy() for token in objects(tokens)]
    for token in copies:
        if token.get("logprob") is None:
            token["logprob"] = _LEAST_LOGPROB
        if type(token.get("top_logprobs")) is list:
            token["top_logprobs"] = _with_least(token["top_logprobs"])
    return copies
