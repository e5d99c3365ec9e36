"""Drop, repeat or splice a sound stream's events: the result is right, flagged or failed.

Some damage leaves a stream that a model could have sent: without one token's chunk, a chat stream
is just another answer. Whether damage shows is judged here, by code that the product does not
share. Where it does not show, the result must be what the remaining deltas say.
"""

import json
from dataclasses import dataclass

from dialects.testing.turns import HABITS, MALFORMED, Style, Turn, write
from fuzz import binary, grammar, reference
from fuzz.driving import answer_in, assembled

_WORDS = ("a", " b", " b", '"c"', "é\n", " ", "{", "}", "🌱")
_ARGUMENTS = (
    *(["{}"], ['{"a":1}'], ['{"a"', ":1}"], ["{", '"a":', '{"b":', "[1", ",2]", "}", "}"]),
    ['{"q":"', "x", "{", "y", '"}'],
)


@dataclass
class Damaged:
    frames: list[bytes]
    how: str
    is_blend: bool = False
    """A second answer, under an id of its own, follows some of the first one's content."""


def generated(dialect, dice):
    calls = [(dice.choice("fg"), dice.choice(_ARGUMENTS)) for _ in range(dice.randrange(3))]
    text, reasoning = (dice.choices(_WORDS, k=dice.choice((0, 1, 3, 12))) for _ in range(2))
    habits = [habit for habit in HABITS[dialect] if habit not in MALFORMED and dice.random() < 0.2]
    style = Style(frozenset(habits), seed=dice.getrandbits(32))
    return write(dialect, Turn(text or ["a"], reasoning, calls), style).frames


def is_sound(dialect, frames):
    """Whether it is one faultless answer that is all in its deltas, and ends at its last event."""
    result = assembled(frames, dialect)
    if result.error or result.faults or _breaks_a_rule(dialect, frames):
        return False
    ends_early = len(frames) > 1 and assembled(frames[:-1], dialect) == result
    return not ends_early and _text_of_deltas(dialect, frames) == result.text


def dropped(frames, start, stop):
    return Damaged(frames[:start] + frames[stop:], f"without {start}:{stop}")


def repeated(frames, start, stop):
    return Damaged(frames[:stop] + frames[start:], f"with {start}:{stop} twice")


def retried(dialect, frames, cut):
    """As when a gateway loses upstream, asks again, and goes on writing to the same client."""
    id = assembled(frames, dialect).id
    retry = [_under_new_id(dialect, frame, id) for frame in frames]
    before = assembled(frames[:cut], dialect)
    has_content = before.text or before.reasoning or before.tool_calls
    # Bedrock's events have no id, but there a second start is a second answer.
    shows = dialect == "bedrock" or retry[0] != frames[0]
    if dialect in ("gemini", "completions"):  # nothing but ids can show it, and some servers'
        shows = shows and min(cut, len(frames) - 1) > 1  # change on every event: it takes two
    is_blend = bool(has_content and shows and before.status != "complete")
    return Damaged(frames[:cut] + retry, f"retried after {cut}", is_blend)


def _under_new_id(dialect, frame, id):
    if not id:
        return frame
    old, new = json.dumps(id), json.dumps(id + "-again")
    if dialect not in binary.BINARY:
        return frame.replace(old.encode(), new.encode())
    [(_, payload, _)] = binary.events(dialect, frame)
    return binary.chunk_frame(payload.replace(old, new).encode())


def damaged_at_random(dialect, frames, dice):
    start = dice.randrange(len(frames))
    stop = min(start + dice.choice((1, 1, 1, 2, 3, 8)), len(frames))
    if dice.random() < 0.2:
        return retried(dialect, frames, start)
    return dice.choice((dropped, repeated))(frames, start, stop)


def check_damage(dialect, sound, damaged):
    right, result = assembled(sound, dialect), assembled(damaged.frames, dialect)
    if damaged.is_blend:
        assert result.status == "error", damaged.how
    if result.error or result.faults or _said(result) == _said(right):
        return
    assert not _shows(dialect, damaged.frames, result), damaged.how
    assert result.text == _text_of_deltas(dialect, damaged.frames), damaged.how


def _said(result):
    return answer_in(result), [call.id for call in result.tool_calls], result.finish_reason


def _shows(dialect, frames, result):
    """Whether no model could have sent this stream."""
    if dialect == "responses":  # its last event says the whole answer again
        return True
    ids = [call.id for call in result.tool_calls if call.id]
    has_broken_call = any(not reference.is_object(text) for _, text in answer_in(result).calls)
    was_cut = result.finish_reason in ("length", "content_filter")
    return (
        _breaks_a_rule(dialect, frames)
        or len(set(ids)) < len(ids)
        or (has_broken_call and not was_cut and b'"custom"' not in b"".join(frames))
        or (result.finish_reason == "tool_calls" and not result.tool_calls)
    )


def _breaks_a_rule(dialect, frames):
    try:
        grammar.check(dialect, b"".join(frames))
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
        return True
    return False


def _text_of_deltas(dialect, frames):
    data = b"".join(frames)
    events = binary.events(dialect, data) if dialect in binary.BINARY else reference.events(data)
    pieces = []
    for _, payload, _ in events:
        if payload == "[DONE]":
            break
        pieces += _pieces(dialect, json.loads(payload))
    return "".join(piece for piece in pieces if type(piece) is str)


def _pieces(dialect, event):
    match dialect, event:
        case "chat", {"choices": [{"index": 0, "delta": {"content": text}}, *_]}:
            return [text]
        case "completions", {"choices": [{"index": 0, "text": text}, *_]}:
            return [text]
        case "responses", {"type": "response.output_text.delta", "delta": text}:
            return [text]
        case "gemini", {"candidates": [{"content": {"parts": list(parts)}} as candidate, *_]}:
            is_first = not candidate.get("index")
            return [part.get("text") for part in parts if is_first and not part.get("thought")]
        case "anthropic" | "bedrock" | "bedrock-invoke", {"delta": {"text": text}}:
            return [text]
    return []
