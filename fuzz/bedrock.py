"""The targets for Bedrock: its frames against botocore, and each dialect by every road."""

import json
import random
import struct
import zlib
from dataclasses import replace

from botocore.eventstream import EventStreamBuffer

import dialects
from dialects._base.event_stream import BadFrame, decode_headers, open_frame
from dialects._base.faults import Faults
from dialects._framing.binary import BinaryFraming
from dialects.testing.turns import ALL_DIALECTS
from fuzz import binary, fast_path, grammar, reference

_BOTOCORES_LARGEST = 24 * 1024 * 1024
# botocore takes what there is of a header that is cut, and does not check one length by the other.
_ONLY_WE_REFUSE = ("runs past the end", "gives its length as", "max_event_size")
# What a repair must leave as it is.
_INCURABLE = {"late-delta", "invalid-arguments", "missing-call"}


def frames(data):
    """Frames, headers and payloads are botocore's, and we refuse whatever it refuses."""
    dice = random.Random(zlib.crc32(data))
    for body in (data, _resealed(data)):
        chunks = reference.cut(body, [dice.randrange(10**6) for _ in range(dice.randrange(9))])
        ours, our_error = _our_frames(chunks)
        theirs, they_raise = _botocores_frames(body)
        assert ours == theirs[: len(ours)]
        if not any(reason in our_error for reason in _ONLY_WE_REFUSE):
            assert (ours, bool(our_error)) == (theirs, they_raise)
        if body[:1] == b"\0":
            assert _assemble(chunks, None) == _assemble([body], None)


def _resealed(data):
    """With right checksums wherever the lengths allow, since mutation would never find them."""
    body, start = bytearray(data), 0
    while start + 12 <= len(body):
        end = start + int.from_bytes(body[start : start + 4], "big")
        struct.pack_into(">I", body, start + 8, zlib.crc32(body[start : start + 8]))
        if not start + 16 <= end <= len(body):
            break
        struct.pack_into(">I", body, end - 4, zlib.crc32(body[start : end - 4]))
        start = end
    return bytes(body)


def _our_frames(chunks):
    framing, found = BinaryFraming(Faults(), _BOTOCORES_LARGEST, _BOTOCORES_LARGEST), []
    try:
        for piece in (piece for chunk in chunks for piece in framing.pieces(chunk)):
            block, payload = open_frame(piece)
            found.append((repr(decode_headers(block)), payload))
    except BadFrame as error:
        return found, str(error)
    return found, str(framing.failure or "")


def _botocores_frames(body):
    buffer, found = EventStreamBuffer(), []
    buffer.add_data(body)
    try:
        for message in buffer:
            found.append((repr(message.headers), message.payload))
    except Exception:
        return found, True
    return found, False


def stream(dialect, data):
    """`data` is events as SSE, which are put into binary frames."""
    dice = random.Random(zlib.crc32(data))
    chunks = binary.frames_of_text(dialect, data)
    if chunks and dice.random() < 0.1:
        chunks[-1] = chunks[-1][: dice.randrange(len(chunks[-1]))]
    check(dialect, chunks, dice)


def check(dialect, chunks, dice):
    body = b"".join(chunks)
    with fast_path.off():
        result = _assemble([body], dialect)
    with fast_path.eager():
        _check_assembly(dialect, chunks, result, dice)
        _check_relay(dialect, chunks, result)
        _check_repair(dialect, chunks, result)
        _check_translation(dialect, chunks, result, dice)
    if result.status == "complete" and result.finish_reason:
        replayed = dialects.replay(result.response, dialect)
        grammar.check(dialect, replayed)
        assert _said(_assemble([replayed], dialect)) == _said(result)


def _check_assembly(dialect, chunks, result, dice):
    """Cuts, snapshots, the road taken and `content=False` change nothing."""
    body = b"".join(chunks)
    assembler = dialects.Assembler(dialect)
    for chunk in reference.cut(body, [dice.randrange(10**6) for _ in range(dice.randrange(9))]):
        assembler.feed(chunk)
        json.dumps(assembler.snapshot().response, ensure_ascii=False, allow_nan=False).encode()
    assert assembler.close() == _assemble(chunks, dialect) == result
    with fast_path.no_plain_binary():
        assert _assemble(chunks, dialect) == result
    empty = {"response": None, "text": "", "reasoning": "", "refusal": "", "tool_calls": []}
    assert _assemble(chunks, dialect, content=False) == replace(result, **empty)
    assert result.status != "complete" or all(call.name for call in result.tool_calls)


def _check_relay(dialect, chunks, result):
    """It is lossless, or it ends in a frame on which boto3 raises."""
    sent, relay = _relay(chunks, dialect, result)
    if relay.failure:
        assert binary.messages(sent)[-1].to_response_dict()["status_code"] != 200
    else:
        assert result.status != "truncated"
        assert sent == b"".join(chunks)


def _check_repair(dialect, chunks, result):
    """It is grammatical, says the same, and needs no second one. It hides no failure."""
    mended, relay = _relay(chunks, dialect, result, repair=True)
    again = _assemble([mended], dialect)
    if result.status != "complete" or relay.failure:
        assert again.status == "error" and (result.error or result.faults)
        return
    grammar.check(dialect, mended)
    assert (again.status, _said(again)) == ("complete", _said(result))
    # A second `messageStop` stays if it takes back a clean stop that has gone out.
    left = [fault for fault in again.faults if "a second `messageStop`" not in fault.message]
    assert {fault.code for fault in left} <= _INCURABLE
    assert _relay([mended], dialect, again, repair=True)[0] == mended


def _check_translation(dialect, chunks, result, dice):
    """It is strictly grammatical and says the same, or else it fails."""
    target = dice.choice([name for name in ALL_DIALECTS if name not in (dialect, "completions")])
    sent, relay = _relay(chunks, dialect, result, to=target)
    again = _assemble([sent], target)
    if result.status != "complete" or relay.failure:
        assert again.status == "error"
        return
    grammar.check(target, sent, ours=True)
    assert again.status == "complete"
    dropped = {fault.code for fault in relay.dropped}
    # Anthropic's blocks may interleave, and then deltas come in another order than the text.
    if "dropped-white-space" not in dropped and not _may_interleave(dialect, result):
        assert (again.text, again.reasoning) == (result.text, result.reasoning)
    if "dropped-call" not in dropped and all(type(c.input) is dict for c in result.tool_calls):
        assert _said(again)[2] == _said(result)[2]


def _may_interleave(dialect, result):
    content = result.response.get("content", ())
    kinds = [block.get("type") for block in content] if dialect == "bedrock-invoke" else []
    return kinds.count("text") > 1 or kinds.count("thinking") > 1


def _assemble(chunks, dialect, **options):
    result = dialects.assemble(chunks, dialect, check=False, **options)
    assert "internal-error" not in [fault.code for fault in result.faults], result.faults
    return result


def _relay(chunks, dialect, expected, **options):
    relay = dialects.Relay(dialect, **options)
    sent = b"".join(map(relay.feed, chunks))
    assert relay.close() == expected
    return sent + relay.release(), relay


def _said(result):
    return result.text, result.reasoning, [(call.name, call.input) for call in result.tool_calls]
