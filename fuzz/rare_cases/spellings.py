"""Finish reasons, counts, thoughts and fields that are spelled another way than the dialect's."""

from fuzz import events as e
from fuzz.rare_cases.declare import A, calls, case

_A = e.delta(content="a")
_BLOCK = e.start(0), e.add(0, text="a"), e.stop(0)
_REASON = "choices.0.finish_reason"

for word, meant in [("end_turn", "stop"), ("MAX_TOKENS", "length"), ("refusal", "content_filter")]:
    kept = {_REASON: meant, "choices.0.native_finish_reason": word}
    case(
        f"chat-finish-{word}", e.chat(_A, finish=word), faults=["finish-reason"], response_has=kept
    )
for name, events, path, word in [
    ("completions", [e.legacy("a", finish="eos"), e.DONE], _REASON, "stop"),
    ("anthropic", e.message(*_BLOCK, reason="length"), "stop_reason", "max_tokens"),
    (
        "gemini",
        [e.parts({"text": "a"}, finish="length")],
        "candidates.0.finishReason",
        "MAX_TOKENS",
    ),
    (
        "responses",
        [e.CREATED, e.lifecycle("incomplete", incomplete_details={"reason": "length"})],
        "incomplete_details.reason",
        "max_output_tokens",
    ),
]:
    case(f"{name}-foreign-finish", events, faults=["finish-reason"], response_has={path: word})
for native, faults, reason in [
    ("MAX_TOKENS", ["finish-reason"], "length"),
    ("end_turn", [], "stop"),
]:
    last = e.delta(finish="stop", choice={"native_finish_reason": native})
    case(f"chat-native-{native}", [e.ROLE, _A, last, e.DONE], faults=faults, finish_reason=reason)
case(
    "chat-call-rejected-by-a-filter",
    e.chat(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
    "error",
    error_contains="MALFORMED_FUNCTION_CALL",
)
_HIDDEN = e.delta(finish="stop", choice={"native_finish_reason": "MALFORMED_FUNCTION_CALL"})
case("chat-call-rejected-behind-a-stop", [e.ROLE, _HIDDEN, e.DONE], "error")

_SOUND = e.delta(audio={"id": "a1", "data": "AAAA"})
_EXPIRES = e.delta(audio={"expires_at": 9})
case("chat-audio-ends", [e.ROLE, _SOUND, _EXPIRES, e.DONE], faults=["missing-field"])
case("chat-audio-is-cut", [e.ROLE, _SOUND, e.DONE], "truncated")
case("chat-audio-goes-on", [e.ROLE, _EXPIRES, _SOUND, e.DONE], "truncated")

_GEMINI = e.parts({"text": "a"}, finish="STOP")
_FRACTIONS = {"promptTokenCount": 4.6, "candidatesTokenCount": 2, "totalTokenCount": 6.6}
_COUNTS = {"input_tokens": 4.6, "output_tokens": 2, "total_tokens": 6.6}
_USAGE = e.chunk([], usage=e.COUNTS | {"prompt_tokens": 4.6})
for name, events in [
    ("chat", [e.ROLE, _A, e.STOP, _USAGE, e.DONE]),
    ("gemini", [_GEMINI | {"usageMetadata": _FRACTIONS}]),
    ("responses", [e.CREATED, e.lifecycle("completed", usage=_COUNTS)]),
]:
    case(f"{name}-fractional-count", events, faults=["fractional-count"], input_tokens=5)
for name, counts, inputs in [
    ("in-the-total", {"total_tokens": 10, "cache_read_input_tokens": 3}, 8),
    ("above-the-prompt", {"cache_read_input_tokens": 4, "cache_creation_input_tokens": 2}, 11),
    ("within-the-prompt", {"cache_read_input_tokens": 3}, 5),
    ("as-from-xai", {"prompt_tokens_details": {"cached_tokens": 9}}, 5),
]:
    events = [e.ROLE, _A, e.STOP, e.chunk([], usage=e.COUNTS | counts), e.DONE]
    case(f"chat-cache-{name}", events, input_tokens=inputs)


def _both(text, thought):
    return e.delta(content=text, reasoning_content=thought)


case(
    "chat-thought-in-tags-and-a-field",
    e.chat(_both("<think>\nHm", "Hm"), _both("m.</th", "m."), e.delta(content="ink>Four.")),
    faults=["mirrored-thought"],
    reasoning="Hmm.",
    text="Four.",
)
case(
    "chat-thought-in-a-field-after-the-tag",
    e.chat(e.delta(content="<think>"), _both("Hm", "Hm"), e.delta(content="</think>Four.")),
    faults=["mirrored-thought"],
    reasoning="",
    text="<think>Hm</think>Four.",
)
case(
    "chat-other-thought-in-tags",
    e.chat(_both("<think>No", "Hm"), e.delta(content="</think>")),
    reasoning="Hm",
    text="<think>No</think>",
)
case(
    "chat-call-fragments-with-new-ids-and-indexes",
    e.chat(
        *(e.call(n, text, "f", f"c{n}") for n, text in enumerate(['{"a"', ":", '{"a":1}', "}"]))
    ),
    faults=["bad-index", "id-changed", "repeated-field"],
    tool_calls=calls({"a": A}),
)

_ARGS = {"will_continue": 1, "category": 8}  # a tool's own, which stay as they are
case(
    "gemini-snake-case",
    [
        e.parts({"function_call": {"name": "f", "args": _ARGS}, "thought_signature": "c2ln"}),
        {"candidates": [{"finish_reason": "STOP", "new_field": 1}], "response_id": "r"},
        {"usage_metadata": {"prompt_token_count": 5}},
    ],
    faults=["snake-case"],
    id="r",
    input_tokens=5,
    tool_calls=calls(_ARGS),
    response_has={
        "candidates.0.content.parts.0.thoughtSignature": "c2ln",
        "candidates.0.new_field": 1,
    },
)
case(
    "gemini-call-in-both-spellings",
    [e.parts(e.function_call(name="f", args=A) | {"function_call": {"name": "g"}}, finish="STOP")],
    "error",
    ["snake-case", "wrong-type"],
)
_DETAILS = {"promptTokensDetails": [{"modality": 1, "tokenCount": 3}]}
case(
    "gemini-every-enum-as-a-number",
    [
        e.parts({"executableCode": {"language": 1, "code": "1"}}),
        e.parts({"text": "a"}, finish=1, safetyRatings=[{"category": 8, "probability": 99}])
        | {"usageMetadata": {"promptTokenCount": 3, "totalTokenCount": 3} | _DETAILS},
    ],
    faults=["enum-number"],
    response_has={
        "candidates.0.content.parts.0.executableCode.language": "PYTHON",
        "candidates.0.safetyRatings.0": {
            "category": "HARM_CATEGORY_HATE_SPEECH",
            "probability": "99",
        },
        "usageMetadata.promptTokensDetails.0.modality": "TEXT",
    },
)

_PATCH = {"id": "p1", "type": "apply_patch_call", "call_id": "c", "status": "in_progress"}
_PATCH |= {"operation": {"type": "create_file", "path": "a.txt", "diff": ""}}
_DIFFS = [e.within("apply_patch_call_operation_diff.delta", item_id="p1", delta=d) for d in "+a"]
case(
    "responses-cut-in-a-patch",
    [e.CREATED, e.added(0, _PATCH), *_DIFFS],
    "truncated",
    response_has={"output.0.operation.diff": "+a"},
)
_SEARCH = {"type": "tool_search_call", "status": "completed", "arguments": {"query": "tides"}}
_APPROVAL = {"type": "mcp_approval_request", "server_label": "s", "name": "f", "arguments": "{}"}
for name, item, reason in [
    ("client-search", _SEARCH | {"execution": "client", "call_id": "c"}, "tool_calls"),
    ("server-search", _SEARCH | {"execution": "server", "call_id": None}, "stop"),
    ("new-tool", {"type": "video_read_call", "call_id": "c"}, "tool_calls"),
    ("approval", _APPROVAL, "tool_calls"),
]:
    item |= {"id": "i"}
    events = [e.CREATED, e.added(0, item), e.done(0, item), e.lifecycle("completed", item)]
    case(f"responses-{name}", events, finish_reason=reason, tool_calls=[])
case(
    "chat-thought-and-then-its-copy-in-tags",
    e.chat(e.delta(reasoning_content="Hm"), e.delta(content="<think>Hm</think>Four.")),
    reasoning="Hm",
    text="<think>Hm</think>Four.",
)
