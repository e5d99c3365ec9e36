"""Mutation by structure, since random bytes rarely get past a JSON parser."""

import copy
import json
import re

from fuzz import reference

_VALUES = (
    *(None, True, False, 0, 1, 2, -1, 10**12, 1.5, 0.0, float("inf")),
    *("", " ", "x", "{}", "{", "}", '{"a":', '{"a":1}', "\ud83c", "\udf31", "a\nb", "error", "0"),
    *([], [None], [1], ["x"], [{}], [[]], {}, {"a": 1}, {"type": "text"}, {"index": 0}),
)
_DAMAGE = (
    *(b'"', b"\\", b'\\"', b"\\u", b"\\ud83c", b"\\udf31", b"\\u007b", b"\n", b"\r", b"\t", b"\0"),
    *(b"\xff", b"\xe2\x80", b"{", b"}", b" ", b"0", b"-", b'","x":"', b'"}', b"\n\n"),
)
_FRAMES = (
    *(
        b"data: [DONE]\n\n",
        b": hi\n\n",
        b": hi\n",
        b"\n",
        b"data: null\n\n",
        b"id: 1\n",
        b"data:\n\n",
    ),
    *(b'event: ping\ndata: {"type":"ping"}\n\n', b'data: {"error":{"message":"no"}}\n\n'),
)
_DATA = re.compile(rb"data: ?(\{.*\})")
_SCALAR = re.compile(rb': ?("[^"]*|[0-9]+)')
_TOKEN = re.compile(rb'(?:content|text|thinking|reasoning|delta|arguments|json)": ?"([^"]*)')


def mutate(data, rng, donors=()):
    """The stream with a few events dropped, repeated, swapped, retyped or damaged."""
    frames, tail = reference.frames(data)
    frames += [tail] * bool(tail or not frames)
    for _ in range(rng.choice((1, 1, 1, 2, 2, 4))):
        here, there = rng.randrange(len(frames)), rng.randrange(len(frames))
        match rng.randrange(14):
            case 0 if len(frames) > 1:
                del frames[here]
            case 1:
                frames.insert(there, frames[here])
            case 2:
                frames[here], frames[there] = frames[there], frames[here]
            case 3:  # a run of look-alikes, for later mutations to damage
                frames[here:here] = [frames[here]] * rng.randrange(2, 7)
            case 4 | 5:
                frames[here] = _damaged(frames[here], rng)
            case 6 | 7:  # both at once, in a run long enough for its layout to be learnt
                frames[here:here] = [*[frames[here]] * 9, _damaged(frames[here], rng)]
            case 8:
                frames.insert(here, rng.choice(_FRAMES))
            case 9 if donors:
                frames.insert(here, rng.choice(reference.frames(rng.choice(donors))[0] or [b""]))
            case 10 if rng.random() < 0.3:
                frames[here:] = [frames[here][: rng.randrange(len(frames[here]) + 1)]]
            case _:
                changed = _retyped(frames[here], rng, frames[there])
                alike = [n for n, frame in enumerate(frames) if frame == frames[here]]
                for number in alike if rng.random() < 0.3 else [here]:
                    frames[number] = changed
    return b"".join(frames)


def _damaged(frame, rng):
    """Mostly inside a value, where the fast path has its holes."""
    values = [match.span(1) for match in _SCALAR.finditer(frame)]
    values += [match.span(1) for match in _TOKEN.finditer(frame)] * len(values)
    start, end = rng.choice(values) if values and rng.random() < 0.8 else (0, len(frame))
    at = rng.randint(start, end)
    return frame[:at] + rng.choice(_DAMAGE) + frame[at + rng.randrange(2) :]


def _event(frame):
    try:
        return json.loads(_DATA.search(frame)[1])
    except (TypeError, ValueError, RecursionError):
        return None


def _slots(value):
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _slots(value[key])


def _retyped(frame, rng, other):
    event = _event(frame)
    slots, borrowed = list(_slots(event)), list(_slots(_event(other)))
    if not slots:
        return frame
    holder, key = rng.choice(slots)
    if (roll := rng.random()) < 0.2:
        del holder[key]
    elif roll < 0.4 and borrowed:
        source, name = rng.choice(borrowed)
        holder[name if type(holder) is dict and type(name) is str else key] = source[name]
    else:
        holder[key] = copy.deepcopy(rng.choice(_VALUES))
    payload = json.dumps(event, separators=(",", ":")).encode()
    return _DATA.sub(lambda _: b"data: " + payload, frame, count=1)
