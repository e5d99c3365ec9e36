"""Two things that show where a choice's output starts: a retry, and a mirrored thought.

A gateway that retries in mid-stream may keep the id. The role then comes back, or output follows
the finish reason. Good streams do both as well, so a retry takes two signs.
"""

from dialects._base.state import State
from dialects._json.values import Json, at, count, objects, string, without
from dialects.chat._choice import ChatChoice, ThinkTagsSeen
from dialects.chat._wire import PLAIN_THOUGHTS, TEXT_KEYS, thought_in

_OPENING_TAG, _CLOSING_TAG = "<think>", "</think>"
_THOUGHT_FIELDS = frozenset((*PLAIN_THOUGHTS, "reasoning_details"))
_AFTER_THOUGHTS = ("content", "tool_calls", "function_call")


def starts_over(state: State, choice: ChatChoice, delta: Json) -> bool:
    """For a delta that has a role, or whose choice `is_watched`. Whether it begins a retry."""
    has_role = "role" in delta and bool(delta["role"])
    has_output = delta.get("content") or delta.get("tool_calls")
    has_output = has_output or (not _THOUGHT_FIELDS.isdisjoint(delta) and _thought_of(delta))
    if has_role and choice.drops_role and choice.opening:
        choice.role_is_back, choice.is_watched = "with output" if has_output else "alone", True
    if not (has_output and choice.is_watched):
        return False
    if choice.opening is None:
        choice.opening = delta
        if type(text := delta.get("content")) is str and _OPENING_TAG in text:
            if text.lstrip().startswith(_OPENING_TAG):
                choice.think_tags = ThinkTagsSeen(has_gone_out=not _thought_of(delta))
    elif (choice.role_is_back or choice.is_closed) and _is_retry(choice, delta):
        return True
    if choice.think_tags:
        _drop_mirror(state, choice, choice.think_tags, delta)
    choice.drops_role = not has_role and choice.opens_with_role and not choice.repeats_role
    choice.role_is_back, choice.is_closed = "", False
    choice.is_watched = choice.think_tags is not None or (has_role and not choice.repeats_role)
    return False


def tags_apart(message: Json) -> list[Json]:
    """A whole message as deltas. In one, its `<think>` text would be taken for a mirror."""
    if string(message.get("content")).lstrip().startswith(_OPENING_TAG) and _thought_of(message):
        said = {key: message[key] for key in _AFTER_THOUGHTS if key in message}
        return [without(message, *said), said]
    return [message]


def _is_retry(choice: ChatChoice, delta: Json) -> bool:
    assert choice.opening
    if not (fragments := objects(delta.get("tool_calls"))):
        is_first_again = all(
            (delta.get(key) or "") == (choice.opening.get(key) or "") for key in TEXT_KEYS
        )
        return is_first_again or bool(choice.role_is_back and choice.is_closed)
    # Some servers send the role before each call, or a finish reason after it, but count on.
    call = choice.calls and choice.calls.by_label.get(count(fragments[0].get("index")) or 0)
    if not (call and choice.role_is_back and at(fragments[0], "function", "name")):
        return False
    return choice.is_closed or choice.role_is_back == "alone" or call.arguments.unfinished()


def _thought_of(delta: Json) -> str:
    for key in PLAIN_THOUGHTS:
        if text := delta.get(key):
            return string(text)
    details = delta.get("reasoning_details")
    return "".join(map(thought_in, objects(details))) if details else ""


def _drop_mirror(state: State, choice: ChatChoice, tags: ThinkTagsSeen, delta: Json) -> None:
    """MiniMax sends each thought in a field and, at once, between the tags.

    The tags and their text are dropped. If the opening tag has gone out alone, the field is.
    """
    text, thought = tags.partial + string(delta.get("content")), _thought_of(delta).strip()
    is_first = delta is choice.opening
    inside, closing, answer = text.partition(_CLOSING_TAG)
    inside = inside.strip().removeprefix(_OPENING_TAG if is_first else "").lstrip()
    rest, tags.partial = inside.removeprefix(thought).lstrip(), ""
    is_mirror = inside.startswith(thought) and _CLOSING_TAG.startswith(rest)
    if closing or not is_mirror:
        choice.think_tags = None
    if not is_mirror:
        if text != string(delta.get("content")):  # what was held back was no tag
            state.changed, delta["content"] = True, text
    elif not tags.has_gone_out:
        state.mended("mirrored-thought")
        delta["content"], tags.partial = answer, "" if closing else rest
    elif text:
        for key in PLAIN_THOUGHTS:
            if delta.get(key):
                state.mended("mirrored-thought")
                del delta[key]
