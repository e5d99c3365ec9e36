"""The targets. Each takes any bytes, states what must hold of them, and asserts it.

Cuts and options are drawn from the bytes' own checksum, so an input is a plain stream that can
be read, and replays alike without a fuzzer.
"""

import json
import random
import re
import zlib
from dataclasses import replace
from functools import partial

import dialects
import sse
from dialects.testing.turns import SSE_DIALECTS
from fuzz import bedrock, fast_path, grammar, reference
from fuzz.binary import BINARY
from fuzz.cases import INCURABLE


def _dice(data):
    return random.Random(zlib.crc32(data))


def _chunks(data, dice):
    """Mostly one event per chunk, as in life, with some cuts anywhere."""
    if dice.random() < 0.3:
        return reference.cut(data, [dice.randrange(10**6) for _ in range(dice.randrange(9))])
    frames = map(bytes, sse.split(data))
    cuts = [[], [], [], [], [], [dice.randrange(10**6)], [-2]]
    return [piece for frame in frames for piece in reference.cut(frame, dice.choice(cuts))]


def _assemble(chunks, dialect=None, **options):
    result = dialects.assemble(chunks, dialect, check=False, **options)
    assert "internal-error" not in [fault.code for fault in result.faults], result.faults
    return result


def _relay(chunks, dialect, **options):
    relay = dialects.Relay(dialect, **options)
    sent = b"".join([relay.feed(chunk) for chunk in chunks])
    result = relay.close()
    assert "internal-error" not in [fault.code for fault in result.faults], result.faults
    return sent + relay.release(), result, relay


def _dialect_of(data, dice):
    return _assemble(data).dialect or dice.choice(SSE_DIALECTS)


def _said(result):
    calls = [(call.name, call.input) for call in result.tool_calls]
    return result.text, result.reasoning, result.refusal, calls


def framing(data):
    """Frames are lossless and events are the slow reference's, under any cuts and any limit."""
    dice = _dice(data)
    frames, tail = reference.frames(data)
    assert list(sse.split(data)) == list(sse.split(data, reverse=True))[::-1]
    assert list(sse.split(data)) == frames + [tail] * bool(tail)
    chunks, limit = _chunks(data, dice), dice.choice([10**6, dice.randrange(1, 200)])
    splitter, decoder = sse.Splitter(max_event_size=limit), sse.Decoder(max_event_size=limit)
    longest = max(map(len, [*frames, tail]))

    found, overflowed = _until_too_large(splitter, chunks)
    if overflowed:
        assert longest + 1 > limit and data.startswith(b"".join(found))
    else:
        assert b"".join(found) + splitter.close() == data and longest - 1 <= limit
        if b"\r" not in data or b"\n" not in data:
            assert found == frames

    found, overflowed = _until_too_large(decoder, chunks)
    events, last_id, retry = reference.decode(data)
    assert [(event.event, event.data, event.id) for event in found] == events[: len(found)]
    if overflowed:
        assert longest > limit
    else:
        assert (len(found), decoder.last_event_id, decoder.retry) == (len(events), last_id, retry)


def _until_too_large(reader, chunks):
    found = []
    try:
        for chunk in chunks:
            found += reader.feed(chunk)
    except sse.EventTooLarge as error:
        return found + error.completed, True
    return found, False


def assembly(dialect, data):
    """Cuts, snapshots and the fast path change nothing, and the result is always sound."""
    dice = _dice(data)
    options = {"strict": dice.random() < 0.2}
    if dice.random() < 0.1:
        options["max_event_size"] = dice.randrange(1, 600)
    if dice.random() < 0.1 and b"\r" not in data:  # where a last CR falls depends on the cuts
        options["max_response_size"] = dice.randrange(1, 3000)
    with fast_path.off():
        plain = _assemble(data, dialect, **options)
    with fast_path.eager():
        assembler = dialects.Assembler(dialect, **options)
        for chunk in _chunks(data, dice):
            assembler.feed(chunk)
            if dice.random() < 0.05:
                json.dumps(assembler.snapshot().response, allow_nan=False)
        assert assembler.close() == plain
    json.dumps(plain.response, ensure_ascii=False, allow_nan=False).encode()
    assert (plain.status == "complete") == (plain.error is None)
    f"{plain.text}{plain.reasoning}{plain.refusal}{plain.id}{plain.error}".encode()
    if plain.status == "complete":
        assert all(call.name for call in plain.tool_calls)
    if "max_response_size" not in options:
        tap = _assemble(data, dialect, content=False, **options)
        empty = {"response": None, "text": "", "reasoning": "", "refusal": "", "tool_calls": []}
        assert tap == replace(plain, **empty)


def relay(data):
    """A plain relay is lossless, withholds the ending, and never ends a cut stream cleanly."""
    dice = _dice(data)
    dialect = _dialect_of(data, dice)
    with fast_path.eager():
        sent, result, used = _relay(_chunks(data, dice), dialect)
    assert result == _assemble(data, dialect)
    codes = {fault.code for fault in result.faults}
    if result.status == "complete" and not codes & {"unstreamed-body", "half-event"}:
        assert sent == data or ("unterminated-event" in codes and sent.startswith(data))
    if used.failure:
        assert _assemble(sent, dialect).status == "error"
    else:
        assert result.status != "truncated"
    options = {"model": 'a"lias', "drop_usage": dice.random() < 0.5}
    with fast_path.eager():
        edited = _relay(_chunks(data, dice), dialect, **options)[0]
    with fast_path.off():
        slowly = _relay([data], dialect, **options)[0]
    assert edited == slowly or used.failure or re.search(rb'\\u00[4-7]|\\"model', data)
    # Usage is all that makes a doubtful ending complete.
    if result.status == "complete" and not (options["drop_usage"] and "doubtful-ending" in codes):
        again = _assemble(edited, dialect)
        assert _said(again) == _said(result)


def repair(data):
    """A repair is grammatical, says the same, and needs no second one. It hides no failure."""
    dice = _dice(data)
    dialect = _dialect_of(data, dice)
    with fast_path.eager():
        mended, result, _ = _relay(_chunks(data, dice), dialect, repair=True)
    with fast_path.off():
        assert reference.events(mended) == reference.events(_relay([data], dialect, repair=True)[0])
    assert result == _assemble(data, dialect)
    twice, again, _ = _relay([mended], dialect, repair=True)
    if result.status != "complete":
        assert again.status == "error"
        return
    grammar.check(dialect, mended)
    assert again.status == "complete"
    assert {fault.code for fault in again.faults} <= {"late-delta", *INCURABLE}
    assert twice == mended
    if not any(fault.message.endswith("(choices)") for fault in result.faults):
        assert _said(again) == _said(result)
    frames, tail = reference.frames(data)
    runs_on = tail or any(map(dialects.get(dialect).is_terminal, frames[:-1]))
    if not (result.faults or runs_on) and data.isascii():
        assert mended.rstrip() == data.rstrip()


def replay(data):
    """A complete response's replay is grammatical, has no fault, and says the same."""
    result = _assemble(data)
    if result.status != "complete":
        return
    try:
        stream = dialects.replay(result.response, result.dialect)
    except ValueError:
        assert result.finish_reason is None or result.faults or result.dialect == "gemini"
        return
    grammar.check(result.dialect, stream)
    again = _assemble(stream)
    assert again.status == "complete"
    assert {fault.code for fault in again.faults} <= INCURABLE
    assert (again.text, again.reasoning) == (result.text, result.reasoning)
    calls = _said(result)[3]
    if result.dialect == "chat" and calls and calls[-1] in calls[:-1]:
        return  # a `function_call` that equals a call is taken for its mirror
    assert [call.name for call in again.tool_calls] == [name for name, _ in calls]


def translation(data):
    """A translation is strictly grammatical and says what the deltas said, or else it fails."""
    dice = _dice(data)
    dialect = _dialect_of(data, dice)
    target = dice.choice([name for name in SSE_DIALECTS if name != dialect])
    with fast_path.eager():
        sent, result, used = _relay(_chunks(data, dice), dialect, to=target)
        deltas = _deltas(_chunks(data, dice), dialect)
    with fast_path.off():
        assert deltas == _deltas([data], dialect)
    assert result == _assemble(data, dialect)
    again = _assemble(sent, target)
    if result.status != "complete" or used.failure:
        assert again.status == "error"
        return
    grammar.check(target, sent, ours=True)
    assert again.status == "complete"
    # Invalid arguments are passed on as they are, and may look like a provider's habit.
    has_invalid = any(call.input is None for call in result.tool_calls)
    assert all(has_invalid and fault.code.endswith("-arguments") for fault in again.faults)
    if {delta.choice for delta in deltas} - {0} or "dropped-choice" in str(used.dropped):
        return
    if len(again.response.get("choices") or again.response.get("candidates") or ()) > 1:
        return
    spoken = [delta.text for delta in deltas if type(delta) in (dialects.Text, dialects.Refusal)]
    assert sorted(again.text + again.refusal) == sorted("".join(spoken))
    if dialect != "responses":  # whose terminal event may disagree with its deltas
        # Anthropic's blocks may interleave, and then deltas come in another order than the text.
        in_order = sorted if dialect == "anthropic" else str
        assert in_order(again.text) == in_order(result.text) or result.refusal
        if "dropped-call" not in str(used.dropped) and not again.faults:
            whole = [
                sorted((c.name, repr(c.input)) for c in r.tool_calls if c.input)
                for r in (again, result)
            ]
            assert whole[0] == whole[1]


def _deltas(chunks, dialect):
    reader = dialects.DeltaReader(dialect)
    deltas = [delta for chunk in chunks for delta in reader.feed(chunk)]
    reader.close()
    return deltas + reader.remaining


TARGETS = {
    "framing": framing,
    **{name: partial(assembly, name) for name in SSE_DIALECTS},
    "binary-framing": bedrock.frames,
    **{name: partial(bedrock.stream, name) for name in BINARY},
    "relay": relay,
    "repair": repair,
    "replay": replay,
    "translation": translation,
}
