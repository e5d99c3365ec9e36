"""The targets for Bedrock: its frames against botocore, and each dialect by every road."""

import json
import random
import struct
import zlib
from dataclasses import replace

from botocore.eventstream import EventStreamBuffer

import dialects
from dialects._aws.event_stream import BadFrame, decode_headers, open_frame
from dialects._base.faults import Faults
from dialects._framing.binary import BinaryFraming
from dialects.testing.turns import ALL_DIALECTS
from fuzz import binary, fast_path, reference
from fuzz.outputs import check_repair, check_replay, check_translation

_BOTOCORES_LARGEST = 24 * 1024 * 1024
# botocore takes what there is of a header that is cut, and does not check one length by the other.
_ONLY_WE_REFUSE = ("runs past the end", "gives its length as", "max_event_size")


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
    check_repair(dialect, chunks)
    check_translation(dialect, chunks, dice.choice([n for n in ALL_DIALECTS if n != dialect]))
    check_replay(result)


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


def _assemble(chunks, dialect, **options):
    result = dialects.assemble(chunks, dialect, check=False, **options)
    assert "internal-error" not in [fault.code for fault in result.faults], result.faults
    return result


def _relay(chunks, dialect, expected, **options):
    relay = dialects.Relay(dialect, **options)
    sent = b"".join(map(relay.feed, chunks))
    assert relay.close() == expected
    return sent + relay.release(), relay
