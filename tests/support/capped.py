"""Read huge events with the default limits, under an address-space cap of 1 GiB.

`python -m tests.support.capped PLACE READER SHAPE...` prints how each of those shapes ends.
"""

import json
import resource
import sys
import time

import dialects
from fuzz import events as e

SIZE = 60_000_000
SHAPES = {
    "objects": b'{"a":{}},',
    "arrays": b"[],",
    "nesting": b'{"":' * 90 + b"[]" + b"}" * 90 + b",",
    "strings": b'"ab",',
    "numbers": b"1.5,",
}
READERS = {
    "assembly": dialects.Assembler,
    "deltas": dialects.DeltaReader,
    "relay": lambda: dialects.Relay(None),
    "repair": lambda: dialects.Relay(None, repair=True),
    "translation": lambda: dialects.Relay(None, to="gemini"),
}
HOLE = "the value"


def value_of(shape, size):
    if shape == "image":
        return b'"data:image/png;base64,%b"' % (b"iVB+" * 10_000_000)
    return b'{"a":[%b1]}' % (SHAPES[shape] * (size // len(SHAPES[shape])))


def filled(event, value):
    return json.dumps(event).encode().replace(b'"%b"' % HOLE.encode(), value)


def as_text(value):
    return b'"%b"' % value.replace(b'"', b'\\"')


def event(shape):
    return b"data: %b\n\n" % filled(e.delta(images=[HOLE]), value_of(shape, SIZE))


def chat(*frames):
    return [e.frame(e.ROLE), *frames, e.frame(e.STOP), e.DONE]


def body(shape):
    choice = {"index": 0, "message": {"images": [HOLE]}, "finish_reason": "stop"}
    return filled({"choices": [choice]}, value_of(shape, SIZE))


def arguments(shape):
    value = value_of(shape, SIZE * 2 // 3)
    value = b'{"a":%b}' % value if shape == "image" else value
    return b"data: %b\n\n" % filled(e.call(0, HOLE, "f", "c"), as_text(value))


def many_calls(shape):
    """Each call's arguments alone are within the limit."""
    calls = [e.called(HOLE, id=f"f{n}") for n in range(1000)]
    completed = filled(e.lifecycle("completed", *calls), as_text(value_of(shape, SIZE // 1500)))
    return [e.frame(e.CREATED), b"data: %b\n\n" % completed]


def converse(shape):
    from fuzz import binary
    from fuzz.rare_cases import bedrock as b

    citation = filled(b.delta(0, citation={"a": HOLE})["contentBlockDelta"], value_of(shape, SIZE))
    frame = binary.event_frame("contentBlockDelta", citation)
    return binary.frames("bedrock", b.START, frame, b.stop(0), *b.END)


def invoke(shape):
    from fuzz import binary

    frame = binary.chunk_frame(filled(e.start(0, "image", a=HOLE), value_of(shape, SIZE * 3 // 4)))
    return binary.frames("bedrock-invoke", *e.message(frame, e.stop(0)))


PLACES = {
    "event": lambda shape: chat(event(shape)),
    "lines": lambda shape: chat(b"data: {\n" + b"data: 1,\n" * (SIZE // 9) + b"\n"),
    "body": lambda shape: [body(shape)],
    "arguments": lambda shape: chat(arguments(shape)),
    "calls": many_calls,
    "converse": converse,
    "invoke": invoke,
}


def main(place, reader_name, *shapes):
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    for shape in shapes:
        chunks, reader, start = PLACES[place](shape), READERS[reader_name](), time.process_time()
        for chunk in chunks:
            reader.feed(chunk)
        result = reader.close()
        if isinstance(reader, dialects.Relay):
            reader.release()
        print(result.error.kind if result.error else result.status, flush=True)
        print(f"{place}, {shape}: {time.process_time() - start:.1f} s", file=sys.stderr)
        del chunks, reader, result


if __name__ == "__main__":
    main(*sys.argv[1:])
