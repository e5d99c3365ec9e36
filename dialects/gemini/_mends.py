"""The mistakes that Gemini's servers and gateways make, each with its mend."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects._base.mends import object_from_text, objects_at, stand_in_id, text_at, wrong_type
from dialects._base.retries import Retries
from dialects._json.budget import RECORD
from dialects._json.values import Json, at, mapping, objects, string
from dialects.gemini._candidate import Candidate
from dialects.gemini._partial_args import parse_path
from dialects.gemini._wire import is_output, is_wrapped

if TYPE_CHECKING:
    from dialects.gemini._state import GeminiState


def wrapped_or_stray(state: GeminiState, event: Json) -> Json | None:
    """Google's `v1internal` endpoint puts each event under `response`."""
    if is_wrapped(event):
        state.mended("wrapped-event")
        return mapping(event["response"])
    state.faults.add("stray-event")
    return None


def changed_id(state: GeminiState, event: Json) -> bool:
    """Keep the first id. Return True if instead a gateway's retry has started the answer again."""
    id, first = string(event.get("responseId")), state.envelope["responseId"]
    if not id:
        return False
    if state.retries is None:
        state.retries = Retries(first)
    retries, had_output = state.retries, state.has_output
    if id == retries.id or not had_output:
        state.id_has_repeated = id == retries.id
    # No event marks a start, so any output may be one. A gateway's closing event has none.
    if retries.is_suspicious or not had_output or _has_output(event):
        must_start = (state.id_has_repeated or state.finished) and not retries.ids_wander
        if retries.is_spliced(id, had_output=had_output, may_start=True, must_start=must_start):
            return True
    if id != first:
        state.mended("id-changed")
        event["responseId"] = first
    return False


def _has_output(event: Json) -> bool:
    entries = objects(event.get("candidates"))
    return any(any(map(is_output, objects(at(entry, "content", "parts")))) for entry in entries)


def starts_over(state: GeminiState, candidate: Candidate, entry: Json) -> bool:
    """For an entry after the finish reason: whether it is the first output again, as in a retry.

    Where every event says `STOP`, one token may well follow its like. A call does not.
    """
    first = next(filter(is_output, objects(at(entry, "content", "parts"))), None)
    if first is None or candidate is not state.opener or not _says_the_same(first, state.opening):
        return False
    return candidate.is_closed or "functionCall" in first


def _says_the_same(part: Json, other: Json) -> bool:
    paths = (("text",), ("functionCall", "name"), ("functionCall", "args"))
    said = [at(part, *path) for path in paths]
    return any(said) and said == [at(other, *path) for path in paths]


def stop_after_another_reason(state: GeminiState, candidate: Candidate, entry: Json) -> None:
    """A gateway's own closing `STOP` must not hide that a limit or a filter ended the answer."""
    state.mended("erased-field", "finishReason")
    entry["finishReason"] = candidate.fields["finishReason"]


def usage_without_counts(state: GeminiState, event: Json) -> None:
    """After the closing counts, Vertex's bare `trafficType` would erase them in the AI SDK."""
    state.mended("erased-field", "usageMetadata")
    del event["usageMetadata"]


def wrong_types_in_call(state: GeminiState, part: Json) -> None:
    """Afterwards the part has no `functionCall`, or one whose fields are of the right types."""
    call = part["functionCall"]
    if type(call) is not dict:
        wrong_type(state, "functionCall", part.pop("functionCall"), "an object")
        return
    text_at(state, call, "name", "a call's name")
    args = call.get("args")
    if type(args) is str:  # as a gateway from OpenAI's dialect leaves them
        state.mended("arguments-type")
        call["args"] = object_from_text(state, args) if args.strip() else {}
    if args is not None and type(call["args"]) is not dict:
        wrong_type(state, "args", args, "an object")
        call |= {"args": {}, "willContinue": True} if args else {"args": {}}  # never looks whole
    if "partialArgs" in call:
        _unusable_pieces(state, objects_at(state, call, "partialArgs", "partialArgs"))


def _unusable_pieces(state: GeminiState, pieces: list[Json]) -> None:
    usable, size = [], 0
    for piece in pieces:
        text_at(state, piece, "stringValue", "stringValue")
        path = parse_path(piece.get("jsonPath"))
        size += RECORD * len(path)  # two bytes of a path can make an object
        if not path:
            state.lost("wrong-type", "a jsonPath cannot be read")
        elif size > state.limit:
            state.changed = True
            state.faults.lose("unreadable-payload", "its paths pass max_response_size", "limit")
            break
        else:
            usable.append(piece)
    pieces[:] = usable


def rest_of_last_call(state: GeminiState, candidate: Candidate, part: Json) -> bool:
    """Remove a `functionCall` that only completes the previous call. Return whether it did."""
    call = part["functionCall"]
    if not candidate.has_calls or candidate.open_call:
        return False
    if call.get("args") is None and not any(call.values()):
        state.mended("stray-stop")  # an empty call only ends one that has `partialArgs`
    elif candidate.bare_call and _has_arguments_for(call, candidate.bare_call["functionCall"]):
        _late_arguments(state, candidate, candidate.bare_call, part)
    else:
        return False
    del part["functionCall"]
    part.setdefault("text", "")  # google-genai forgets a turn that has an empty part
    return True


def _has_arguments_for(call: Json, bare: Json) -> bool:
    """With a name and no id, it could as well be a second call of the same function."""
    if not call.get("args") or call.get("willContinue") or call.get("partialArgs"):
        return False
    if call.get("id") and bare.get("id"):
        return call["id"] == bare["id"] and call.get("name") in (None, "", bare.get("name"))
    return not call.get("name")


def _late_arguments(state: GeminiState, candidate: Candidate, bare: Json, part: Json) -> None:
    """Some gateways send a call's name with empty `args`, and the real ones in the next part."""
    state.mended("placeholder-arguments")
    if not state.holds_for(candidate):
        state.retraction = "a call had gone out before its arguments came"
    call = part["functionCall"]
    signature = None if bare.get("thoughtSignature") else part.pop("thoughtSignature", None)
    for earlier in (bare, *candidate.parts[-1:]):  # the client's and the response's
        earlier["functionCall"]["args"] = call["args"]
        if call.get("id"):
            earlier["functionCall"].setdefault("id", call["id"])
        if signature:
            earlier["thoughtSignature"] = signature
    state.stop_waiting(candidate)


def repeated_call_id(state: GeminiState, call: Json) -> None:
    state.mended("repeated-call-id")
    call["id"] = stand_in_id("call_", call["id"], len(state.call_ids))


def unclosed_call(state: GeminiState) -> None:
    """The model went on or finished, though a call's last piece said that more would come."""
    if not state.faults.loss:
        state.faults.add("invalid-arguments")
