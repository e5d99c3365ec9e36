"""A completion, as steps. A message has a delta's own shape, so each choice needs two chunks."""

from collections.abc import Iterator

from dialects._base.steps import End, Other, Step
from dialects._json.values import Json, objects
from dialects.chat._starts import tags_apart
from dialects.chat._wire import CHUNK


def unfold(response: Json) -> Iterator[Step]:
    envelope = response | {"object": CHUNK}
    # Node's SDK reads usage only from the first chunk, and from those that have an id.
    usage = envelope.pop("usage") if response.get("usage") and response.get("id") else None
    choices = response.get("choices")
    for position, choice in enumerate(choices if type(choices) is list else ()):
        if type(choice) is not dict or type(choice.get("message")) is not dict:
            yield Other(envelope | {"choices": [choice]})
            continue
        fields: Json = {"index": position} | choice
        delta = {"role": "assistant"} | fields.pop("message")
        if (calls := delta.get("tool_calls")) and calls == objects(calls):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        # The SDK doubles logprobs that come on a later choice's first chunk.
        late = {"logprobs": fields.pop("logprobs")} if position and fields.get("logprobs") else {}
        first, *rest = tags_apart(delta)
        yield Other(envelope | {"choices": [fields | {"delta": first, "finish_reason": None}]})
        for more in rest:
            entry = {"index": fields["index"], "delta": more, "finish_reason": None}
            yield Other(envelope | {"choices": [entry]})
        if reason := fields.get("finish_reason"):
            last = {"index": fields["index"], "delta": {}, "finish_reason": reason, **late}
            yield Other(envelope | {"choices": [last]})
    yield End(native=[envelope | {"choices": [], "usage": usage}] if usage else [])
