"""A choice's entry in the assembled completion, and the completion's summary."""

import base64
import binascii
import re

from dialects._base.building import cuts_short, decoded, finish_reason, tool_call
from dialects._base.state import Summary
from dialects._json.values import Json, mapping, string, without
from dialects._openai.chunks import neutral_reason, usage_of
from dialects.chat._calls import ChatCall
from dialects.chat._choice import ChatChoice
from dialects.chat._wire import CALL_KEYS

_AFTER_PADDING = re.compile(r"(?<==)(?!=)")


def entry_of(choice: ChatChoice) -> Json:
    message: Json = decoded(choice.message).copy()
    message.setdefault("content", None)
    if calls := choice.calls:
        if calls.all:
            message["tool_calls"] = list(map(_call_entry, calls.all))
        if calls.legacy:
            message["function_call"] = _filled(mapping(message.get("function_call")), calls.legacy)
    if type(notes := message.get("annotations")) is list:
        message["annotations"] = [without(n, "index") if type(n) is dict else n for n in notes]
    if type(audio := message.get("audio")) is dict and type(audio.get("data")) is str:
        message["audio"] = audio | {"data": _as_one_base64(audio["data"])}
    return {"index": choice.label, "message": message} | choice.fields


def _call_entry(call: ChatCall) -> Json:
    entry: Json = decoded(call.fields).copy()
    entry.pop("index", None)
    if call.id:
        entry["id"] = call.id
    else:
        entry.pop("id", None)  # the stand-in is only for clients
    entry[call.kind] = _filled(entry.get(call.kind, {}), call)
    return entry


def _filled(body: Json, call: ChatCall) -> Json:
    body = body.copy()
    if call.name:
        body["name"] = call.name
    if call.has_text:
        body[CALL_KEYS[call.kind]] = call.arguments.text()
    return body


def _as_one_base64(pieces: str) -> str:
    """Each piece is padded, and a decoder stops at the first padding."""
    if "=" not in pieces.rstrip("="):
        return pieces
    try:
        sound = [base64.b64decode(piece, validate=True) for piece in _AFTER_PADDING.split(pieces)]
    except (binascii.Error, ValueError):
        return pieces
    return base64.b64encode(b"".join(sound)).decode()


def summarise(
    response: Json,
    first: ChatChoice | None,
    usage_is_final: bool,
    last_call_is_cut: bool,
    limit: int,
) -> Summary:
    summary = Summary(string(response.get("id")), string(response.get("model")))
    if raw := response.get("usage"):
        summary.usage = usage_of(raw, usage_is_final)
    if first is None:
        return summary
    message = response["choices"][0]["message"]
    reason = neutral_reason(first.fields["finish_reason"])
    summary.text, summary.refusal = message["content"] or "", message.get("refusal") or ""
    if first.thoughts:
        summary.reasoning = first.thoughts.utf8.decode()
    calls = first.calls.with_legacy() if first.calls else []
    for call in calls:
        is_cut = call is calls[-1] and (last_call_is_cut or cuts_short(reason))
        finished, text = reason is not None and not is_cut, call.arguments.text()
        record = tool_call(call.id, call.name, text, finished=finished, limit=limit)
        record.kind = call.kind
        summary.tool_calls.append(record)
    summary.finish_reason = finish_reason(reason, has_calls=bool(calls))
    return summary
