"""A chat or completions choice's own fields: everything but its text or delta."""

from typing import Any

from dialects._base.state import State
from dialects._failure import FAILING_REASONS, reported
from dialects._json.values import Json
from dialects._openai.chunks import neutral_reason

# Perplexity repeats the whole `message` so far in each choice, and Together the token as `text`.
_NOT_KEPT = frozenset(("index", "delta", "message", "text"))
_PER_TOKEN = ("logprobs", "token_ids")
# Of two finish reasons for one choice, the later wins unless the earlier ranks higher here.
# Any other reason, such as `length`, ranks highest.
_GRAVITY = {"stop": 0, "tool_calls": 1}


def check_finish(state: State, chunk: Json, entry: Json, earlier: str | None) -> bool:
    """For an entry with a finish reason or an error. Return whether it finishes its choice."""
    reason = entry.get("finish_reason")
    if reason is not None and not (reason and type(reason) is str):
        state.mended("missing-field", "finish_reason")
        reason = entry["finish_reason"] = None
    if entry.get("error") or reason in FAILING_REASONS:
        state.fail(reported(chunk))
    elif reason and earlier and _gravity(reason) < _gravity(earlier):
        # Gateways close with a `stop` of their own, which would hide a limit or the calls.
        state.mended("erased-field", "finish_reason")
        entry["finish_reason"] = earlier
    return reason is not None


def _gravity(reason: str) -> int:
    return _GRAVITY.get(neutral_reason(reason) or "", len(_GRAVITY))


def keep_fields(fields: Json, entry: Json, content: bool) -> bool:
    """Add an entry's fields to its choice's. Return whether adding them again would do nothing."""
    is_routine = True
    for key, value in entry.items():
        if key in _NOT_KEPT:
            continue
        so_far = fields.setdefault(key, None)
        if value is None or (so_far is not None and value in ({}, [])):
            continue
        if key not in _PER_TOKEN:
            fields[key] = value
        else:
            is_routine = False
            if content:
                fields[key] = _extended(so_far, value)
    return is_routine


def _extended(so_far: Any, value: Any) -> Any:
    """Join lists, and the lists in an object. The result is a copy, so no event is changed."""
    if type(value) is list:
        so_far = so_far if type(so_far) is list else []
        so_far += value
    elif type(value) is dict:
        so_far = so_far if type(so_far) is dict else {}
        for name, entries in value.items():
            if type(entries) is list:
                so_far[name] = _extended(so_far.get(name), entries)
            elif entries is not None or name not in so_far:
                so_far[name] = entries
    else:
        return value
    return so_far
