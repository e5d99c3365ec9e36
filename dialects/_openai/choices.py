"""A chat or completions choice's own fields: everything but its text or delta."""

from typing import Any, Final

from dialects._base.building import meaning_of
from dialects._base.mends import own_word
from dialects._base.state import State
from dialects._failure import failing_reason, reported
from dialects._json.values import Json, string
from dialects._openai.chunks import neutral_reason

# Perplexity repeats the whole `message` so far in each choice, and Together the token as `text`.
_NOT_KEPT = frozenset(("index", "delta", "message", "text"))
_PER_TOKEN = ("logprobs", "token_ids")
# Of two finish reasons for one choice, the later wins unless the earlier ranks higher here.
# Any other reason, such as `length`, ranks highest.
_GRAVITY = {"stop": 0, "tool_calls": 1}
_WORDS = {word: word for word in ("stop", "length", "tool_calls", "content_filter")}
NATIVE: Final = "native_finish_reason"  # OpenRouter's


def check_finish(state: State, chunk: Json, entry: Json, earlier: str | None) -> bool:
    """For an entry with a finish reason or an error. Return whether it finishes its choice."""
    reason = entry.get("finish_reason")
    if reason is not None and not (reason and type(reason) is str):
        state.mended("missing-field", "finish_reason")
        reason = entry["finish_reason"] = None
    is_usual = reason in _WORDS and NATIVE not in entry
    if entry.get("error") or (not is_usual and failing_reason(entry)):
        state.fail(reported(chunk))
        return reason is not None
    if reason and not is_usual:
        reason = _in_own_words(state, entry)
    if reason and earlier and _gravity(reason) < _gravity(earlier):
        # Gateways close with a `stop` of their own, which would hide a limit or the calls.
        state.mended("erased-field", "finish_reason")
        entry["finish_reason"] = earlier
    return reason is not None


def _in_own_words(state: State, entry: Json) -> str:
    """Respell the finish reason, and keep upstream's word where OpenRouter keeps it."""
    native = string(entry.get(NATIVE))
    if entry["finish_reason"] == "stop":
        if meaning_of(native) in ("length", "content_filter"):
            state.mended("finish-reason", f"{native!a:.40}")
            entry["finish_reason"] = native
    given: str = entry["finish_reason"]
    if given not in _WORDS and given != "function_call":
        own_word(state, entry, "finish_reason", _WORDS)
        if entry["finish_reason"] != given:
            entry[NATIVE] = native or given
    return string(entry["finish_reason"])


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
