"""The targets. Each takes any bytes, states what must hold of them, and asserts it.

Cuts and options are drawn from the bytes' own checksum, so an input is a plain stream that can
be read, and replays alike without a fuzzer.
"""

import json
from dataclasses import replace
from functools import partial

import dialects
import sse
from dialects.testing.turns import ALL_DIALECTS, SSE_DIALECTS
from fuzz import bedrock, fast_path, leaks, reference, requests
from fuzz.binary import BINARY
from fuzz.damage import check_damage, damaged_at_random, generated, is_sound
from fuzz.driving import answer_in, assembled, chunks_of, codes_of, dice_for, relayed
from fuzz.editing import EDITORS, check_editing
from fuzz.outputs import check_repair, check_replay, check_translation


def _dialect_of(data, dice):
    return assembled(data).dialect or dice.choice(SSE_DIALECTS)


def framing(data):
    """Frames are lossless and events are the slow reference's, under any cuts and any limit."""
    dice = dice_for(data)
    frames, tail = reference.frames(data)
    assert list(sse.split(data)) == list(sse.split(data, reverse=True))[::-1]
    assert list(sse.split(data)) == frames + [tail] * bool(tail)
    chunks, limit = chunks_of(data, dice), dice.choice([10**6, dice.randrange(1, 200)])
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
    dice = dice_for(data)
    options = {"strict": dice.random() < 0.2}
    if dice.random() < 0.1:
        options["max_event_size"] = dice.randrange(1, 600)
    # The LF of a last CRLF may come after its frame has gone, so cuts can change a frame's size.
    if dice.random() < 0.1 and b"\r" not in data:
        options["max_response_size"] = dice.randrange(1, 3000)
    with fast_path.off():
        plain = assembled(data, dialect, **options)
    with fast_path.eager():
        assembler = dialects.Assembler(dialect, **options)
        for chunk in chunks_of(data, dice):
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
        tap = assembled(data, dialect, content=False, **options)
        empty = {"response": None, "text": "", "reasoning": "", "refusal": "", "tool_calls": []}
        assert tap == replace(plain, **empty)


def relay(data):
    """A plain relay is lossless, withholds the ending, and never ends a cut stream cleanly."""
    dice = dice_for(data)
    dialect = _dialect_of(data, dice)
    with fast_path.eager():
        plain = relayed(chunks_of(data, dice), dialect)
    result, codes = plain.result, codes_of(plain.result.faults)
    assert result == assembled(data, dialect)
    if plain.failure:
        assert assembled(plain.sent, dialect).status == "error"
    else:
        assert result.status != "truncated"
    if result.status == "complete":
        _check_lossless(data, plain.sent, codes)

    options = {"model": 'a"lias', "drop_usage": dice.random() < 0.5}
    with fast_path.eager():
        edited = relayed(chunks_of(data, dice), dialect, **options)
    with fast_path.off():
        slowly = relayed([data], dialect, **options)
    assert reference.values(edited.sent) == reference.values(slowly.sent)
    assert edited.failure == plain.failure
    for sent in (plain.sent, edited.sent) if result.status == "complete" else ():
        again = assembled(sent, dialect)
        if "stray-event" in codes and sent is edited.sent and again.response is None:
            continue  # only usage had come before another dialect's event, which is now the first
        assert (again.status, answer_in(again)) == ("complete", answer_in(result))


def _check_lossless(data, sent, codes):
    if "unstreamed-body" in codes:
        return  # one JSON value has no frames to keep, so it goes out as events
    if "half-event" in codes:
        assert data.startswith(sent)
    elif "unterminated-event" in codes:
        assert sent.startswith(data) and sent[len(data) :].isspace()
    else:
        assert sent == data


def repair(data):
    dice = dice_for(data)
    dialect = _dialect_of(data, dice)
    check_repair(dialect, chunks_of(data, dice))


def replay(data):
    check_replay(assembled(data))


def translation(data):
    dice = dice_for(data)
    dialect = _dialect_of(data, dice)
    target = dice.choice([name for name in ALL_DIALECTS if name != dialect])
    check_translation(dialect, chunks_of(data, dice), target)


def edit(data):
    dice = dice_for(data)
    dialect = _dialect_of(data, dice)
    target = dice.choice(ALL_DIALECTS) if dice.random() < 0.3 else None
    check_editing(dialect, chunks_of(data, dice), dice.choice(list(EDITORS)), target)


def damage(data):
    """Only a sound stream has a right answer, so any other input seeds a generated one."""
    dice = dice_for(data)
    dialect, frames = assembled(data).dialect, reference.frames(data)[0]
    if not (dialect in SSE_DIALECTS and is_sound(dialect, frames)):
        dialect = dice.choice(ALL_DIALECTS)
        frames = generated(dialect, dice)
    damaged = damaged_at_random(dialect, frames, dice)
    check_damage(dialect, frames, damaged)
    check_repair(dialect, damaged.frames)
    target = dice.choice([name for name in ALL_DIALECTS if name != dialect])
    check_translation(dialect, damaged.frames, target)


TARGETS = {
    "framing": framing,
    **{name: partial(assembly, name) for name in SSE_DIALECTS},
    "binary-framing": bedrock.frames,
    **{name: partial(bedrock.stream, name) for name in BINARY},
    "relay": relay,
    "repair": repair,
    "replay": replay,
    "translation": translation,
    "edit": edit,
    "damage": damage,
    "leaks": leaks.target,
    "requests": requests.target,
}
