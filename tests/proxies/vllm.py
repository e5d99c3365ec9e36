"""Anthropic streams in which a delta comes with no `content_block_start` before it."""

import json

from fuzz import events
from fuzz.events import add, message, start, stop, tool
from tests.proxies.upstream import Reply, json_reply

TEXT = "The answer is 42."
_WORDS = ("The answer", " is 42.")

UNOPENED_TEXT = message(*(add(0, text=word) for word in _WORDS), stop(0))
UNOPENED_THINKING = message(
    add(0, thinking="Hmm."), stop(0), start(1), *(add(1, text=word) for word in _WORDS), stop(1)
)


def late_tool_start(name, arguments):
    first, rest = add(0, partial_json=arguments[:5]), add(0, partial_json=arguments[5:])
    return message(first, tool(0, name=name), rest, stop(0), reason="tool_use")


def nameless_tool(request, name, arguments, before_body=()):
    """A reply whose stream never names the tool, though its unstreamed body does."""
    if request.body.get("stream"):
        nameless = message(add(0, partial_json=arguments), stop(0), reason="tool_use")
        return Reply(events.frames(*nameless))
    block = {"type": "tool_use", "id": "t1", "name": name, "input": json.loads(arguments)}
    body = events.MESSAGE | {"content": [block], "stop_reason": "tool_use"}
    return json_reply(body, before=before_body)
