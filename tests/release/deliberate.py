"""Where today's code differs from the release on purpose.

A row is a stream, a variant, a path and the reason. The first three are as a failure prints them,
and `*` stands for anything. Keep a row narrow: it hides every difference that it matches.
The path may be paired with a test of the two values.

    ("chat/*-c4035e.sse", "editing/redact*", "response.choices.0.logprobs*", "They quoted it."),
"""

NO_EVIDENCE = "No recording, report or document shows this shape, so it is an error and not mended."

HELD_AT_A_STOP = "What waits for its block's close is dropped by a stop, and is listed then."
FAITHFUL = "The client gets upstream's own field, which the release left out of an edited event."
NO_BLANK = "A part or an event that an edit has emptied is left out."
IN_ORDER = "A call with no text goes out when the next block opens, and so keeps its place."
STAND_IN = "Editors see the id that the client gets, so the second of two calls keeps its own."
ROLE_LATER = "A translation opens its choice with the first delta, which this cut stream lacks."
MISSING_SIGNATURE = "An empty signature is neither carried nor listed."
OFFERED = "Every string is offered to the editors, and no longer only those that look like text."
MODERATION = "A moderation verdict is listed."
ONCE_AND_LAST = "A finish reason comes once and last, and one that does not is flagged."
OWN_WORD = "A finish reason is respelled in the dialect's own word."
UNKNOWN_USAGE = "Usage that is unknown, and told as 0, is listed."
ONE_TEXT = "A choice's answer is redacted as one text, whatever comes between its pieces."
NUMBERS = "A number that matches in a call's arguments is redacted too."
RETRY = "A retry under the same id is an error, and no longer blended in."
RESPELLED = "Gemini's other spellings are mended."
ONE_CALL = "Fragments under new ids or indexes are one call."
NO_FINISH = "A rejected call or a hidden failure is no finished turn."
WAITS = "An item that waits for the client finishes as `tool_calls`."

# Cases that were written to show a fault of the release, and so differ from it in every job.
_MENDED = {
    ONCE_AND_LAST: """chat-call-after-the-finish-* chat-finish-reason-twice-for-one-of-two-choices
        chat-length-then-stop chat-tool-calls-then-stop *-stop-on-like-tokens
        *-text-after-the-finish gemini-grounding-and-late-usage gemini-stop-after-*
        gemini-stop-on-every-chunk""",
    OWN_WORD: """*-foreign-finish chat-finish-MAX_TOKENS chat-finish-end_turn chat-finish-refusal
        chat-finish-sensitive chat-finish-context-window-exceeded chat-native-MAX_TOKENS""",
    RETRY: """*-retry-under-the-same-id *-retry-of-a-* anthropic-retry-that-counts-on
        chat-retry-after-the-finish chat-retry-in-mid-answer chat-retry-with-*""",
    RESPELLED: "gemini-snake-case gemini-call-in-both-spellings gemini-every-enum-as-a-number",
    ONE_CALL: """chat-call-fragments-with-new-ids-and-indexes chat-tools-fresh-id-on-nested-fragment
        chat-tools-index-counts-nested-fragments""",
    NO_FINISH: "chat-call-rejected-* chat-native-finish-error-a",
    WAITS: "responses-approval responses-client-search responses-new-tool",
    "A fractional count is rounded.": "*-fractional-count anthropic-fractional-input-a",
    "The input takes in cache counts that stand beside it.": """chat-cache-above-the-prompt
        chat-cache-in-the-total chat-usage-cache-exceeds-prompt-a""",
    "Each thought counts once.": "chat-thought-in-* chat-reasoning-mirror-stops-early",
    NO_EVIDENCE: "chat-legacy-call-before-another-call",
    "It is complete.": "chat-audio-ends chat-id-and-role-on-every-chunk",
    "Its text counts once.": "responses-content-index-counts-through-done",
    "A patch's diff events are read.": "responses-cut-in-a-patch",
}


def _only_adds(code):
    return lambda was, now: set(now) == {*was, code}


def _is_rewritten(was, now):
    return str(now).startswith("sseid1")


def _redacts_more(was, now):
    return str(now).count("[redacted]") > str(was).count("[redacted]")


DELIBERATE = [
    *((name, "*", "*", why) for why, names in _MENDED.items() for name in names.split()),
    *(
        ("gemini-block-reason-after-a-limit", "*>*", path, "A translation has the result's reason.")
        for path in ("response.*_reason", "response.*.reason", "response.stopReason")
    ),
    ("chat/baseten-*-01e112.sse", "*", "faults", ONCE_AND_LAST),
    ("chat/baseten-*-655f92.sse", "*", "faults", ONCE_AND_LAST),
    ("chat/openai-gpt-audio-audio-*", "reading/*", "faults", "Audio's own ending is not doubtful."),
    ("*", "*>*", ("dropped", _only_adds("dropped-usage")), UNKNOWN_USAGE),
    ("*", "*>*", ("*id", _is_rewritten), "An id that the target would refuse is rewritten."),
    ("bedrock-two-stops-*", "editing/*", "faults", "One stop is written, with the graver reason."),
    ("gemini/*", "stopping/redact", "response.usageMetadata", "A stop tells the counts so far."),
    ("gemini/*", "stopping/redact", "response.responseId", "Bare text gets a blank envelope."),
    ("responses/*-e67f7b.sse", "editing/redact", "response.output.*", NUMBERS),
    ("responses-call-announced-late", "editing/redact", "response.output.*.status", NUMBERS),
    ("responses-early-arguments-of-two-*", "editing/redact", "response.output.*.status", NUMBERS),
    ("responses/*-ef6d8d.sse", "*", "*finish_reason", WAITS),
    ("*", "*ing/redact*", ("response.*.arguments", _redacts_more), NUMBERS),
    ("*", "*ing/redact*", ("response.*.input.*", _redacts_more), NUMBERS),
    ("*", "*ing/redact*", ("response.*.args.*", _redacts_more), NUMBERS),
    ("anthropic-thinking-*overlap*", "*ing/redact*", "*", ONE_TEXT),
    ("anthropic-text-goes-on-after-a-call-*", "*ing/redact*", "response.*", ONE_TEXT),
    ("responses-server-search", "stopping/redact", "response.output.*", HELD_AT_A_STOP),
    ("responses-end-has-only-a-blank-message", "editing/redact", "response.output.*", NO_BLANK),
    ("responses/*", "*/redact", "response.tools.*", OFFERED),
    ("responses/*", "*/redact", "response.text.format.*", OFFERED),
    ("responses/*", "*/redact", "response.output.*.tools.*", OFFERED),
    ("bedrock/*", "*/redact", "*.toolResult.*", OFFERED),
    ("chat/vercel-*", "*/redact", "*.provider_metadata.*", OFFERED),
    ("responses/*-ef6d8d.sse", "editing/*-call", "*", "Its tool search is reviewed."),
    ("*/openai-gpt-5-text-4406c1.sse", "*>*", "dropped", MODERATION),
    ("*/openai-gpt-5-text-34ccda.sse", "*>*", "dropped", MODERATION),
    ("gemini/*", "stopping/redact", "response.modelVersion", "Bare text gets a blank envelope."),
    ("bedrock-unknown-events-*", "editing/think-opened", "response.output.*", "It is one block."),
    ("*", "reading/assembled", "tool_calls.*.kind", "A new field."),
    ("*", "reading/assembled", "tool_calls.*.namespace", "A new field."),
    ("bedrock-arguments-in-the-start", "*", "*", NO_EVIDENCE),
    ("chat-choice-index-as-a-float", "*", "*", "The release blended index 1.0 into choice 0."),
    ("*", "stopping/redact*", "dropped", HELD_AT_A_STOP),
    ("anthropic/*-server-tool-*", "stopping/redact", "response.content.*.input*", HELD_AT_A_STOP),
    ("anthropic-blank-signature-*", "stopping/redact", "response.content.*", HELD_AT_A_STOP),
    ("anthropic-fallback", "stopping/redact", "response.*", HELD_AT_A_STOP),
    ("bedrock*-tools-f109eb.bin", "stopping/redact", "*.toolResult.*", HELD_AT_A_STOP),
    ("bedrock-image", "stopping/redact", "*.image.source", HELD_AT_A_STOP),
    ("chat/groq-*", "stopping/redact", "*.message.executed_tools", HELD_AT_A_STOP),
    ("chat-unknown-fields", "stopping/redact", "*.message.*", HELD_AT_A_STOP),
    ("chat-function-outside-a-call", "stopping/redact", "*.message.function", HELD_AT_A_STOP),
    ("chat/*", "*/[rt]*", "*.message.reasoning_details", "An empty list waits behind text."),
    ("chat/together-*", "*/[art]*", "*.message.token_id", "It could spell the edited text."),
    ("responses*", "stopping/redact", "*.encrypted_content", "It is sent with the item's close."),
    ("responses-cut-with-rare-deltas", "editing/*", "*", "Annotations wait for the part's close."),
    ("chat*", "stopping/redact", "response.choices.0.content_filter_results*", FAITHFUL),
    ("chat*", "stopping/redact", "response.choices.0.native_finish_reason", FAITHFUL),
    ("chat*", "stopping/redact", "response.sla_metrics.*", FAITHFUL),
    ("chat*", "stopping/redact", "response.time_info", FAITHFUL),
    ("chat*", "stopping/redact", "response.usage", FAITHFUL),
    ("chat-running-usage-*", "*", "*.message.*", FAITHFUL),
    ("gemini*", "*/*", "response.candidates.*.index", FAITHFUL),
    ("gemini/*-text-*", "stopping/redact", "*.parts.*", "The release lost a signed part's text."),
    ("gemini-limit-inside-partial-args", "editing/*", "*", "A cut call stays, as after repair."),
    ("gemini-unreadable-path", "editing/change-call", "*.partialArgs", FAITHFUL),
    ("responses*", "*", "response.output.*.content.0.logprobs*", FAITHFUL),
    ("responses-cut-with-rare-deltas", "stopping/*", "*.annotations*", FAITHFUL),
    ("responses/*", "editing/think-opened", "dropped", "The release dropped these unlisted."),
    ("bedrock-guardrail*", "editing/*", "*", "The release kept a trace of edited text."),
    ("responses*", "stopping/*", "response.output.*.status", "Closed parts make a whole message."),
    ("responses-reasoning-mirrored", "*", "response.output.0.*.0", NO_BLANK),
    ("responses-summary-parts-have-no-index", "editing/*", "response.output.0.summary.*", NO_BLANK),
    ("gemini-*", "editing/*", "response", NO_BLANK),
    ("completions-*", "editing/think-opened", "response", NO_BLANK),
    ("bedrock-unknown-events-*", "editing/[rt]*", "[df]*", "Its block was edited."),
    ("chat*", "stopping/redact", "response.choices.0.logprobs", FAITHFUL),
    ("chat*", "stopping/redact", "response.choices.0.message.refusal", FAITHFUL),
    ("chat/snowflake-*", "stopping/redact", "*.message.tool_calls", FAITHFUL),
    ("gemini-*", "*/[ar]*", "response.modelVersion", "Text with no envelope gets a blank one."),
    ("gemini-*", "*/[ar]*", "response.responseId", "Text with no envelope gets a blank one."),
    ("chat*", "stopping/redact", "response.x_groq", FAITHFUL),
    ("chat-call-both-custom-and-function", "*", "*.message.tool_calls", NO_BLANK),
    ("anthropic-input-in-text-is-not-a-finished-calls", "*ing/*", "*", IN_ORDER),
    ("bedrock-calls-with-no-text", "stopping/redact*", "*", IN_ORDER),
    ("responses-arguments-after-done-and-nowhere-else", "*ing/*", "*", IN_ORDER),
    ("anthropic-*", "editing/remove-call", "response.content.0.id", STAND_IN),
    ("chat-*", "editing/remove-call", "*.tool_calls.0.id", STAND_IN),
    ("anthropic-*", "editing/*>*", "response", ROLE_LATER),
    ("bedrock-arguments-after-their-stop", "editing/*>*", "response", ROLE_LATER),
    ("bedrock-blob-that-is-not-base64", "*>*", "*", MISSING_SIGNATURE),
    ("chat-reasoning-details-alone", "editing/redact-signatures>*", "*", "Both sign edited text."),
    ("chat-error-from-groq", "editing/*", "response.x_groq", "A failure is written anew."),
    ("chat-call-name-without-end", "replay/pieces", "*.arguments", "A call opens with no text."),
    ("chat-call-never-named", "stopping/redact", "*", "The stop comes before the call is sent."),
    ("chat-tools-placeholder-then-text-*", "stopping/redact>*", "upstream", "It was only stopped."),
    ("bedrock-interleaved-calls", "stopping/*", "faults*", "Its calls are stopped in order."),
    ("chat-whole-completion-*", "stopping/redact", "*", "The stop comes before it is read."),
    ("bedrock-citations", "editing/think-opened", "*", "Its block of citations alone stays."),
]
