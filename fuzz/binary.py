"""Binary frames for tests, written with the test kit and read by botocore."""

import base64
import json
import re
import struct
import zlib
from functools import cache

import botocore.session
from botocore.eventstream import EventStreamBuffer
from botocore.parsers import EventStreamJSONParser

from dialects.testing.turns._frames import encode_frame
from fuzz import reference

BINARY = ("bedrock", "bedrock-invoke")
_SHAPES = {"bedrock": "ConverseStreamOutput", "bedrock-invoke": "ResponseStream"}
_NAMED = re.compile(rb'\{"(\w+)": ?(.*)\}', re.DOTALL)


def event_frame(name, payload, kind="event"):
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return encode_frame(headers, payload if type(payload) is bytes else _dump(payload))


def raw_frame(headers, payload):
    """With headers that are encoded already, rightly or not."""
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


_VALUES = (b"", b"", b"\xff", b"\x80\0", b"\0\0\1\0", b"\xff" * 8, b"\0\1\xff", b"\0\2\xc3\xa9")
# One of each type, named by its number.
EVERY_HEADER = b"".join(
    b"\1%d%c%b" % (kind, kind, value)
    for kind, value in enumerate((*_VALUES, bytes(range(8)), bytes(range(16))))
)


def chunk_frame(event):
    data = event if type(event) is bytes else _dump(event)
    return event_frame("chunk", {"bytes": base64.b64encode(data).decode()})


def frames(dialect, *events):
    """Dicts become frames, and bytes stay as they are."""
    return [event if type(event) is bytes else _frame(dialect, _dump(event)) for event in events]


def frames_of_text(dialect, data):
    """A frame for each `data:` line. So mutation of text can reach past the checksums."""
    lines = [line for frame in reference.frames(data)[0] for line in frame.splitlines()]
    return [_frame(dialect, line[5:].strip()) for line in lines if line.startswith(b"data:")]


def _frame(dialect, text):
    named = _NAMED.fullmatch(text)
    if named and named[1].endswith(b"Exception"):
        return event_frame(named[1].decode(), named[2], "exception")
    if named and dialect == "bedrock":
        return event_frame(named[1].decode(), named[2])
    return chunk_frame(text)


def _dump(value):
    return json.dumps(value, separators=(",", ":")).encode()


def messages(data):
    """Raises on a corrupt frame, or on half of one."""
    buffer = EventStreamBuffer()
    buffer.add_data(data)
    found = list(buffer)
    assert sum(message.prelude.total_length for message in found) == len(data), "half a frame"
    return found


def split(data):
    """Each whole frame's bytes."""
    frames = []
    while 0 < (length := int.from_bytes(data[:4], "big")) <= len(data):
        frames.append(data[:length])
        data = data[length:]
    return frames


@cache
def shape(dialect):
    model = botocore.session.get_session().get_service_model("bedrock-runtime")
    return model.shape_for(_SHAPES[dialect])


def events(dialect, data):
    """As `reference.events`: the name and JSON of each event that boto3 would hand on."""
    found = []
    for message in messages(data):
        response = message.to_response_dict()
        assert response["status_code"] == 200, "a failure"
        name = message.headers.get(":event-type")
        if name == "chunk" and dialect == "bedrock-invoke":
            parsed = EventStreamJSONParser().parse(response, shape(dialect))
            text = parsed["chunk"]["bytes"].decode()
            found.append((json.loads(text).get("type"), text, ""))
        elif name in shape(dialect).members:
            found.append((name, message.payload.decode() or "{}", ""))
    return found
