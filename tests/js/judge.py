"""Say whether both clients read a stream of ours as it is meant.

Where a client cannot read a thing however it is written, a rule here says so, with the reason.
"""

import json

import dialects
from fuzz import reference
from tests.js.node import CLIENTS

# Hand-written cases in which upstream leaves out a value that the AI SDK's schema demands, and
# that a relay could only invent.
_BEYOND_THE_AI_SDK = {
    "anthropic-beta-blocks": "a citation has no type",
    "anthropic-whole-blocks-in-their-starts": "a citation has no type",
    "anthropic-whole-blocks-in-message-start": "a citation has no type",
    "anthropic-compactions-beside-an-advisor": "the iterations leave out the message's own",
    "anthropic-fallback": "a fallback block does not name the first model",
    "chat-infinite-logprob": "a logprob has no token",
}

_FINISH_WORDS = {
    "stop": {"stop", "completed", "end_turn", "stop_sequence", "STOP"},
    "tool_calls": {"tool_calls", "function_call", "tool_use", "tool-calls"},
    "length": {"length", "max_output_tokens", "max_messages", "reasoning_deadline_exceeded"}
    | {"max_tokens", "model_context_window_exceeded", "MAX_TOKENS"},
}
_OPENAI_FINISH_WORDS = {None, "stop", "tool_calls", "function_call", "length", "content_filter"}
_CLEAN = _FINISH_WORDS["stop"] | _FINISH_WORDS["tool_calls"]


def assert_read_rightly(read, dialect, body, *, case=None):
    """Each client ends up with what `body` assembles to, which is returned."""
    data = body if type(body) is bytes else b"".join(body)
    meant = dialects.assemble(data, dialect)
    for client in CLIENTS[dialect]:
        if client == "ai-sdk" and _is_beyond_the_ai_sdk(meant, case):
            continue
        got = read(client, dialect, body)
        assert not got.errors, f"{client}: {_shortened(got.errors[0]['message'])}"
        if client == "ai-sdk" and len(_choices(meant)) > 1 and (case or dialect != "gemini"):
            continue  # it takes each chunk's first entry whatever its index, and so blends them
        assert got.text == meant.text + meant.refusal, f"{client}: the text"
        if (reasoning := _visible_reasoning(client, meant, data)) is not None:
            assert got.reasoning == reasoning, f"{client}: the reasoning"
        _assert_same_calls(client, got, meant, data)
        _assert_same_finish(client, got, meant)
        if (count := _visible_output_tokens(client, meant, data)) is not None:
            assert (got.output_tokens or 0) == count, f"{client}: the output tokens"
    return meant


def assert_fails(read, dialect, body, message):
    """Each client reports the failure's own message, and does not just trip over the bytes."""
    errors = {}
    for client in CLIENTS[dialect]:
        if client == "node" and _has_patch_deltas(body):
            continue  # npm's openai raises on these events of OpenAI's own, however the stream ends
        got = read(client, dialect, body)
        spellings = (message, json.dumps(message, ensure_ascii=False)[1:-1])
        # Such an error only quotes the event that it refused.
        tripped = "TypeValidationError"
        if dialect == "bedrock-invoke":  # its own schema refuses what it makes of any exception
            tripped, spellings = "", (json.dumps(spellings[1], ensure_ascii=False)[1:-1],)
        reported = [
            error
            for error in got.errors
            if error["name"] != tripped
            and any(spelling in error["message"] for spelling in spellings)
        ]
        instead = [_shortened(error["message"]) for error in got.errors]
        assert reported, f"{client} does not report {message!r}, but {instead}"
        errors[client] = reported[0]
    return errors


def _has_patch_deltas(body):
    data = body if type(body) is bytes else b"".join(body)
    return b"event: response.apply_patch_call_operation_diff." in data


def _shortened(message):
    return " ".join(message.split())[:700]


def _events(data):
    return [json.loads(text) for _, text, _ in reference.events(data) if text != "[DONE]"]


def _choices(meant):
    return meant.response.get("choices") or meant.response.get("candidates") or []


def _is_beyond_the_ai_sdk(meant, case):
    if case and case.name in _BEYOND_THE_AI_SDK:
        return True
    if meant.dialect == "bedrock":  # of Converse's blocks, its schema has only these
        blocks = meant.response["output"]["message"]["content"]
        known = {"text", "toolUse", "reasoningContent", "citationsContent"}
        return not all(block.keys() & known for block in blocks)
    # Its chat model refuses a custom call and ignores a legacy `function_call`.
    messages = [choice["message"] for choice in _choices(meant) if "message" in choice]
    return any(
        message.get("function_call")
        or any(call["type"] == "custom" for call in message.get("tool_calls") or ())
        for message in messages
    )


def _visible_reasoning(client, meant, data):
    if meant.dialect == "chat":
        return None  # OpenAI has no field for it, so neither client gathers it
    if (client, meant.dialect) == ("ai-sdk", "responses"):  # it reads summaries alone
        if any(fault.code == "text-mismatch" for fault in meant.faults):
            # OpenAI may start a summary again, and the AI SDK knows only the deltas.
            kind = "response.reasoning_summary_text.delta"
            return "".join(event["delta"] for event in _events(data) if event["type"] == kind)
        items = [item for item in meant.response["output"] if item["type"] == "reasoning"]
        return "".join(part["text"] for item in items for part in item.get("summary") or ())
    return meant.reasoning


def _visible_output_tokens(client, meant, data):
    if client == "ai-sdk" and meant.dialect == "anthropic" and b"message_delta" not in data:
        return None  # it takes this count from no other event
    if meant.dialect in (
        "chat",
        "completions",
    ):  # as reported: xAI's leaves reasoning out
        if b'"x_groq"' in data and not any(chunk.get("usage") for chunk in _events(data)):
            return None  # a field of Groq's own, which neither client reads
        if client == "node" and not meant.response.get("id"):
            return None  # it takes no usage from a later chunk whose id is blank, as Snowflake's is
        return (meant.response.get("usage") or {}).get("completion_tokens")
    if meant.usage is None or (client == "node" and meant.usage.raw.get("iterations")):
        return None  # Anthropic's SDK gives the top-level count, without compaction
    return meant.usage.output_tokens


def _assert_same_calls(client, got, meant, data):
    calls = [(id, name, _parsed(text)) for id, name, text in got.calls]
    wanted = [(call.id, call.name, _parsed(call.arguments)) for call in meant.tool_calls]
    if meant.dialect == "responses":
        # The AI SDK also lists items such as `shell_call`, which are no `ToolCall`s.
        functions = ("function_call", "custom_tool_call")
        others = [item for item in meant.response["output"] if item["type"] not in functions]
        ids = {item.get(key) for item in others for key in ("id", "call_id")}
        calls = [call for call in calls if call[0] not in ids - {id for id, _, _ in wanted}]
        if client == "ai-sdk":  # it gives a custom call's input as a JSON string
            items = meant.response["output"]
            custom = {item["call_id"] for item in items if item["type"] == "custom_tool_call"}
            calls = [(id, name, _parsed(x) if id in custom else x) for id, name, x in calls]
    if meant.finish_reason in ("length", "content_filter"):
        # The last call may be cut. Clients show it as it is, completed or not at all, and the
        # finish reason tells them not to run it.
        whole = [call for call in wanted if type(call[2]) is dict]
        calls, wanted = calls[: len(whole)], wanted[: len(whole)]
    if b'"partialArgs"' in data:
        # @google/genai adds up no streamed arguments, and the AI SDK knows only plain paths.
        calls, wanted = ([(id, name, None) for id, name, _ in some] for some in (calls, wanted))
    ids = [id for id, _, _ in wanted]
    if not all(ids) or len({*ids}) < len(ids):  # clients make one up for a missing or repeated id
        calls, wanted = ([call[1:] for call in some] for some in (calls, wanted))
    assert calls == wanted, f"{client}: the calls"


def _parsed(arguments):
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def _assert_same_finish(client, got, meant):
    complaint = f"{client}: the finish reason"
    if (client, meant.dialect, got.finish) == ("ai-sdk", "chat", "other"):
        # Its reading of another vendor's word, which a repair keeps. It is no clean stop.
        assert _choices(meant)[0]["finish_reason"] not in _OPENAI_FINISH_WORDS, complaint
    elif (meant.dialect, got.finish) == ("bedrock", "other") and meant.finish_reason == "length":
        # A word of Bedrock's that it does not know. It is no clean stop.
        assert meant.response["stopReason"] == "model_context_window_exceeded", complaint
    elif client == "ai-sdk" and meant.response.get("promptFeedback", {}).get("blockReason"):
        # It ranks Gemini's block reason above the candidate's own. Neither is a clean stop.
        assert got.finish == "content-filter", complaint
        assert meant.finish_reason in ("length", "content_filter"), complaint
    elif meant.finish_reason == "length":
        assert got.finish in _FINISH_WORDS["length"], complaint
    elif meant.finish_reason == "content_filter":
        assert got.finish and got.finish not in _CLEAN, complaint
    elif client == "ai-sdk" and meant.refusal:
        assert got.finish == "content-filter", complaint
    elif meant.finish_reason != "other":
        assert got.finish in _CLEAN, complaint
