"""Each dialect's writer and its providers' habits."""

from random import Random

from dialects.testing.turns import _anthropic, _bedrock, _chat, _gemini, _responses
from dialects.testing.turns._frames import BINARY, encode
from dialects.testing.turns._records import Stream, Style, Turn

_WRITERS = {
    "chat": _chat.write,
    "responses": _responses.write,
    "anthropic": _anthropic.write,
    "gemini": _gemini.write,
    "bedrock": _bedrock.write,
    "bedrock-invoke": _bedrock.write_invoke,
    "completions": _chat.write_completions,
}
ALL_DIALECTS = tuple(_WRITERS)
# The dialects that are SSE, and have a place for everything in a turn.
DIALECTS = ("chat", "responses", "anthropic", "gemini")
SSE_DIALECTS = (*DIALECTS, "completions")
ENDS_WITH_DONE = ("chat", "completions")

# Providers' habits of spelling. None changes the response, unless its writer says so.
HABITS = {
    "chat": (
        *("obfuscation", "p", "created", "ids", "role", "details", "text", "counters"),
        *("sorted", "logprobs", "interleaved"),
    ),
    "responses": ("obfuscation", "sorted", "unnamed", "empty-output"),
    "anthropic": ("blanks", "ping"),
    "gemini": ("counters",),
    "bedrock": ("p", "sorted"),
    "bedrock-invoke": ("p", "metrics"),
    "completions": ("counters", "sorted"),
}
# With these habits the vendor's own SDK goes wrong.
MALFORMED = {"ids", "role", "empty-output"}


def write(dialect: str, turn: Turn, style: Style | None = None) -> Stream:
    """The turn as a stream, beside the response that it stands for."""
    style = style or Style()
    rng = Random(style.seed)
    events, response = _WRITERS[dialect](turn, style.habits, rng)
    # google-genai raises on a comment.
    has_comments = style.comments and dialect not in ("gemini", *BINARY)
    frames = []
    for event in events:
        frame = encode(dialect, event, style, rng)
        if has_comments and rng.random() < 0.1:
            frames.append(f": working{style.line_end * 2}".encode())
        frames.append(frame)
    if dialect in ENDS_WITH_DONE:
        frames.append(f"data: [DONE]{style.line_end * 2}".encode())
    return Stream(dialect, frames, events, response)
