"""What the probe sends: well-formed streams, cuts and failures on which real proxies go wrong."""

from dataclasses import dataclass, field
from typing import Literal

from dialects.testing import _editing
from dialects.testing import _variations as vary
from dialects.testing._editing import Edit, Frame
from dialects.testing._generate import cuts
from dialects.testing.turns import ALL_DIALECTS, Style, Turn, write
from dialects.testing.turns._frames import BINARY
from dialects.testing.turns._records import MODEL

_SSE = tuple(name for name in ALL_DIALECTS if name not in BINARY)
# google-genai itself raises on a comment, on other fields, and on data in any other spelling.
_FULL_SSE = tuple(name for name in _SSE if name != "gemini")
_WITH_CALLS = tuple(name for name in ALL_DIALECTS if name != "completions")
_WITH_BLOCKS = ("anthropic", *BINARY)

_HELLO = ["Hello", " there,", " how", " are", " you?"]
_WORLDLY = ["Grüße", " aus", " 東京", " 🌱!"]
_THOUGHTS = ["They", " want", " a greeting."]
# Tokens end in commas, so that a filter of words or tags has no reason to hold one back.
_COUNTING = ["One,", " two,", " three,", " four,", " five,", " six!"]
_WEATHER = ("get_weather", ['{"ci', 'ty": "Par', 'is", "days"', ": 3}"])
_CALLS = [
    _WEATHER,
    ("get_weather", ['{"city": ', '"Oslo"}']),
    ("get_time", ['{"zone"', ': "CET"}']),
]
_CRLF = Style(line_end="\r\n")
FULL_TURN = Turn(_HELLO, _THOUGHTS, _CALLS)


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    turn: Turn = field(default_factory=lambda: Turn(_HELLO))
    style: Style = field(default_factory=Style)
    edit: Edit | None = None
    chunker: vary.Chunker = list
    """From frames to the chunks that upstream sends."""
    dialects: tuple[str, ...] = ALL_DIALECTS
    translatable: bool = True
    shrinks: bool = True
    """Its edit works on a turn with fewer tokens too."""
    choices: int = 1
    live: bool = False
    """Upstream waits for the client to see each token before it sends the next."""
    hold: int = 0
    """How many characters the proxy may hold back, and so lose if the stream is cut."""
    http: Literal["drop", "refuse"] | None = None
    """Only over HTTP: upstream drops the connection after its chunks, or answers with a 400."""

    def frames(self, dialect: str) -> list[bytes]:
        frames = write(dialect, self.turn, self.style).frames
        return _editing.rewrite(dialect, frames, self.edit) if self.edit else frames

    def chunks(self, dialect: str) -> list[bytes]:
        return self.chunker(self.frames(dialect))

    def pause(self, chunks: list[bytes]) -> float:
        """Seconds between chunks over HTTP, so that a reader gets each one apart from the next."""
        return 0.002 if self.chunker is list else min(0.015, 0.5 / len(chunks))


PLAIN = Scenario("plain", "a short answer, one event in each chunk")


def scenarios(dialect: str, to: str | None = None) -> list[Scenario]:
    """The scenarios for an upstream in `dialect` and a client in `to`.

    Failures come last, because a gateway may stop calling an upstream that has failed.
    """
    every = [PLAIN, *_timing(), *_framing(), *_text(), *_content(dialect), *_endings(dialect)]
    return [
        scenario
        for scenario in every
        if dialect in scenario.dialects
        and (scenario.translatable or to in (None, dialect))
        and not (scenario.turn.calls and to == "completions")
    ]


def names() -> list[str]:
    """The names of all scenarios, in any dialect."""
    return list(dict.fromkeys(s.name for dialect in ALL_DIALECTS for s in scenarios(dialect)))


def _framing() -> list[Scenario]:
    return [
        Scenario("one-chunk", "every event in one chunk", chunker=vary.in_groups(1000)),
        Scenario("several-per-chunk", "three events in each chunk", chunker=vary.in_groups(3)),
        Scenario(
            "split-line", "chunks end in the middle of each event", chunker=vary.split_within(0.5)
        ),
        Scenario(
            "split-character",
            "chunks end inside UTF-8 characters",
            Turn(_WORLDLY),
            chunker=vary.split_after(rb"[\x80-\xff](?=[\x80-\xbf])"),
        ),
        Scenario(
            "split-line-ends",
            "chunks end before and after each line feed",
            chunker=vary.split_after(rb"\n|.(?=\n)"),
            dialects=_SSE,
        ),
        Scenario("crlf", "lines end in CRLF", style=_CRLF, dialects=_SSE),
        Scenario("cr", "lines end in CR alone", style=Style(line_end="\r"), dialects=_SSE),
        Scenario(
            "split-crlf",
            "chunks end between CR and LF",
            style=_CRLF,
            chunker=vary.split_after(rb"\r"),
            dialects=_SSE,
        ),
        Scenario(
            "multi-line-data",
            "each event has two `data:` lines, and chunks end between CR and LF",
            style=_CRLF,
            edit=vary.respelled(rb"data: \{", b"data: {\r\ndata: "),
            chunker=vary.split_after(rb"\r"),
            dialects=_FULL_SSE,
        ),
        Scenario(
            "byte-by-byte",
            "one byte in each chunk",
            Turn(["é", "🌱"]),
            chunker=vary.in_pieces(1),
        ),
        Scenario(
            "comments",
            "comments between and inside events",
            edit=vary.with_comments,
            dialects=_FULL_SSE,
        ),
        Scenario(
            "blank-lines",
            "spare blank lines between events",
            edit=vary.with_blank_lines,
            dialects=_SSE,
        ),
        Scenario(
            "no-space",
            "no space after `data:` and `event:`",
            edit=vary.respelled(rb"(?m)^(data|event): ", rb"\1:"),
            dialects=_FULL_SSE,
        ),
        Scenario(
            "retry-field",
            "each event opens with a `retry:` line",
            edit=vary.respelled(rb"\A", b"retry: 3000\n"),
            dialects=_FULL_SSE,
        ),
        Scenario(
            "spaced-json",
            "JSON with spaces and sorted keys",
            style=Style(frozenset({"sorted"}), spaced=True),
        ),
    ]


def _text() -> list[Scenario]:
    endings = ["[DONE]", "\n\ndata: [DONE]\n\n", "message_stop", " response.completed"]
    protocol = ["data: ", "event: error", "error", "usage", ": ping", f" {MODEL}-2026-01-01"]
    protocol += ['{"error":{"message":"no"}}', '"finish_reason":"stop"', " finishReason"]
    escapes = ['"', "\\", "\\n", "\\u00e9", "\r\n", "\0", "é", "🌱", "%s", "{0}", "}{", "<b>&amp;"]
    return [
        Scenario(
            "line-separators",
            "raw U+2028, U+2029 and U+0085 in the text",
            Turn(["One", "\u2028two", "\u2029three", "\x85four"]),
        ),
        Scenario(
            "unusual-characters",
            "combining, invisible and replacement characters, and a chunk that opens with U+FEFF",
            _saying(["cafe", "\u0301 e\u0301", "\xa0\u200d", "\ufeff", "\ufb01\ufffd"]),
            chunker=vary.split_after(rb"(?=\xef\xbb\xbf)"),
        ),
        Scenario(
            "white-space",
            "tokens of white space alone",
            Turn(["if x:", "\n", "    ", "y", " ", "= 1 ", "\n\n", "\t", "z", "\n"]),
        ),
        Scenario("quoted-done", "text that quotes `[DONE]` and other endings", _saying(endings)),
        Scenario(
            "quoted-fields", "text that quotes fields, errors and the model", _saying(protocol)
        ),
        Scenario(
            "escapes",
            "JSON escapes and surrogate pairs, with chunks that end inside them",
            _saying(escapes),
            Style(escaped=True),
            chunker=lambda frames: cuts(b"".join(frames)),
        ),
        Scenario(
            "repeated-tokens",
            "equal tokens in a row, and `0`, `null` and empty ones",
            _saying(["ha", "ha", "ha", "", "0", "0", "null"]),
        ),
        Scenario("empty-answer", "a finish reason and usage, but no token", Turn()),
        Scenario(
            "large-event",
            "an event of 1 MB, in chunks of 64 KiB",
            _saying(["0123456789abcde " * 2**16]),
            chunker=vary.in_pieces(2**16),
        ),
        Scenario(
            "many-events",
            "1,200 tokens, in chunks of 4 KiB",
            Turn([f" {number}" for number in range(1200)]),
            chunker=vary.in_pieces(2**12),
        ),
    ]


def _content(dialect: str) -> list[Scenario]:
    tricky = ['{"text": "a', " ", 'b \\"é\\"\\n[DONE]", "empty": ', "{}", ', "id": 900719925474']
    tricky += ["0", "0", '993, "all": [0.5, false, null]}']
    thinking = Style(frozenset({"reasoning_content"}))
    return [
        Scenario(
            "tool-call", "text, then a call", Turn(_HELLO, [], [_WEATHER]), dialects=_WITH_CALLS
        ),
        Scenario(
            "parallel-calls",
            "three calls, two of one tool",
            Turn(calls=_CALLS),
            dialects=_WITH_CALLS,
        ),
        Scenario(
            "interleaved-calls",
            "three calls whose pieces alternate",
            Turn(calls=_CALLS),
            Style(frozenset({"interleaved"})),
            dialects=("chat",),
        ),
        Scenario(
            "calls-in-one-event",
            "three whole calls in one event",
            Turn(calls=[(name, ["".join(pieces)]) for name, pieces in _CALLS]),
            edit=vary.calls_together,
            dialects=("chat", "gemini"),
        ),
        Scenario(
            "text-after-call",
            "text, a call, and more text",
            Turn(_HELLO[:2], [], [_WEATHER]),
            edit=vary.text_last,
            dialects=("chat", "gemini"),
            shrinks=False,
        ),
        Scenario(
            "call-arguments",
            "arguments with escapes, a large integer, and pieces that are a space or `{}`",
            Turn(calls=[("save", tricky)]),
            dialects=_WITH_CALLS,
        ),
        Scenario(
            "empty-arguments",
            "a call whose arguments are `{}`",
            Turn(calls=[("get_time", ["{}"])]),
            dialects=_WITH_CALLS,
        ),
        Scenario(
            "thinking",
            "reasoning, then text",
            Turn(_HELLO, [*_THOUGHTS, "\n\n", "Be brief."]),
            thinking,
            dialects=_WITH_CALLS,
        ),
        Scenario(
            "mixed-events",
            "one event has reasoning and text, and the next has text and a call",
            Turn(_HELLO[:2], _THOUGHTS[:2], [_WEATHER]),
            thinking,
            edit=vary.kinds_together,
            dialects=("chat", "gemini"),
            shrinks=False,
        ),
        Scenario(
            "signed-call",
            "reasoning and a call, with the signature that the next request must return",
            Turn([], _THOUGHTS, [_WEATHER]),
            Style(thinking.habits | {"details"}),
            edit=vary.signed,
            dialects=_WITH_CALLS,
        ),
        Scenario(
            "redacted-thinking",
            "a block of encrypted reasoning",
            Turn(_HELLO, ["-"]),
            edit=vary.redacted,
            dialects=_WITH_BLOCKS,
            translatable=False,
        ),
        Scenario(
            "two-choices",
            "two choices whose tokens alternate",
            edit=vary.two_choices,
            choices=2,
            dialects=("chat", "completions"),
            translatable=False,
        ),
        Scenario(
            "refusal",
            "the tokens are a refusal",
            edit=vary.refused,
            dialects=("chat",),
            translatable=False,
        ),
        Scenario(
            "token-limit", "the finish reason is the token limit", Turn(_HELLO, cut_by_limit=True)
        ),
        Scenario(
            "content-filter",
            "the finish reason is a content filter",
            Turn(_HELLO, cut_by_limit=True),
            edit=vary.filtered,
        ),
        Scenario(
            "token-with-role",
            "the first token shares its event with the role",
            edit=vary.token_with_role,
            dialects=("chat",),
        ),
        Scenario(
            "token-with-finish",
            "the last token shares its event with the finish reason",
            edit=vary.token_with_finish,
            dialects=("chat", "completions", "gemini"),
        ),
        Scenario(
            "late-usage",
            "usage comes in an event after the finish reason",
            edit=vary.late_usage,
            dialects=("chat", "completions", "gemini", "bedrock"),
        ),
        Scenario(
            "running-usage",
            "every event has the usage so far",
            style=Style(frozenset({"counters"})),
            dialects=("chat", "completions", "gemini"),
        ),
        Scenario(
            "cache-write",
            "usage counts tokens that were written to the cache",
            edit=vary.cache_written,
            dialects=_WITH_BLOCKS,
        ),
        Scenario(
            "null-fields",
            "each field that a chunk has no use for is null",
            Turn(_HELLO, [], [_WEATHER]),
            edit=vary.with_nulls,
            dialects=("chat",),
        ),
        Scenario(
            "no-choices",
            "the first chunk has no choices, as from Azure",
            edit=vary.filter_report_first,
            dialects=("chat",),
        ),
        Scenario(
            "pings",
            "`ping` events among the tokens",
            edit=_editing.inserted(Frame({"type": "ping"})),
            dialects=("anthropic",),
        ),
        Scenario(
            "unknown-event",
            "an event of a type that is new",
            edit=_editing.inserted(Frame({"type": "progress_report", "share": 0.5})),
            dialects=("anthropic",),
        ),
        Scenario(
            "unknown-fields",
            "every event has a field that is new",
            edit=vary.with_a_new_field(dialect),
        ),
    ]


def _timing() -> list[Scenario]:
    return [
        Scenario(
            "buffering",
            "upstream waits for the client to see each token",
            Turn(_COUNTING, ["Count!", " Go!"]),
            Style(frozenset({"reasoning_content"})),
            live=True,
        ),
        Scenario(
            "buffering-split",
            "the same with CRLF, and chunks that end inside the next event",
            Turn(_COUNTING),
            _CRLF,
            chunker=vary.split_within(0.1),
            live=True,
        ),
    ]


def _endings(dialect: str) -> list[Scenario]:
    failed = _editing.failed(dialect)

    def at_once(frames: list[Frame]) -> list[Frame]:
        opening = [frame for frame in frames if frame.kind == "response.created"]
        return [*opening, _editing.failure(dialect, opening)]

    return [
        Scenario("cut-in-text", "the body ends between two tokens", edit=_editing.cut),
        Scenario("cut-in-event", "the body ends inside an event", edit=_editing.cut_in_event),
        Scenario(
            "cut-in-call",
            "the body ends inside a call's arguments",
            Turn(calls=[_WEATHER]),
            edit=_editing.cut,
            dialects=tuple(name for name in _WITH_CALLS if name != "gemini"),
        ),
        Scenario(
            "cut-before-finish",
            "the body ends just before the finish reason",
            edit=_editing.before_finish,
        ),
        Scenario("error-midway", "an error event after some text", edit=failed),
        Scenario(
            "error-with-tokens",
            "an error event in one chunk with the last tokens",
            edit=failed,
            chunker=lambda frames: [*frames[:-3], b"".join(frames[-3:])],
        ),
        Scenario("error-first", "an error event before any token", edit=at_once),
        Scenario(
            "dropped-connection",
            "the connection breaks between two tokens",
            edit=_editing.cut,
            http="drop",
        ),
        Scenario("http-error", "status 400 in place of a stream", edit=at_once, http="refuse"),
    ]


def _saying(tokens: list[str]) -> Turn:
    return Turn(["Before ", *tokens, " after."])
