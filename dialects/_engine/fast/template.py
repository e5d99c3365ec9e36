"""The fast path for a repair that changes every event, as when each one repeats the role.

The last event's output is cut at its values, and each further frame's values are put in their
places. That takes a fifth of the time of parsing, mending and encoding the frame.
"""

from collections.abc import Callable
from functools import partial

from dialects._base.wire import Wire
from dialects._engine.fast.peels import PLAIN, string_of
from dialects._engine.fast.shape import CLOCK, Shape, find_value
from dialects._json.values import Path, dump
from dialects._output.output import Follower


def follower_like(
    shape: Shape, sent: bytes, pinned: tuple[Path, ...], wire: Wire
) -> Follower[bytes] | None:
    """A follower that writes each frame as the last was `sent`, or `None` if it cannot be cut."""
    if wire.binary or shape.lists:  # CRCs would be wrong, and lists would need respelling
        return None
    readers: dict[str, Callable[[bytes], bytes] | None] = {
        str(path[-1]): None for path in shape.token.paths
    }
    for path in shape.loose:
        key = str(path[-1])
        if path not in pinned and b'"%b"' % key.encode() in sent:
            readers[key] = partial(_value, key, wire)
    if shape.time:
        readers[CLOCK] = lambda frame: shape.time
    places = [(place, read) for key, read in readers.items() if (place := find_value(sent, key))]
    if len(places) < len(readers):
        return None
    pieces: list[bytes] = []
    tokens: list[int] = []
    others: list[tuple[int, Callable[[bytes], bytes]]] = []
    position = 0
    for place, read in sorted(places, key=lambda pair: pair[0].start):
        pieces += sent[position : place.start], b""
        position = place.stop
        if read:
            others.append((len(pieces) - 1, read))
        else:
            tokens.append(len(pieces) - 1)
    pieces.append(sent[position:])

    def follow(frame: bytes, token: bytes) -> bytes:
        if token.translate(PLAIN) != token:
            token = _respelled(token, wire)
        for number in tokens:
            pieces[number] = token
        for number, read in others:
            pieces[number] = read(frame)
        return b"".join(pieces)

    return follow


def _value(key: str, wire: Wire, frame: bytes) -> bytes:
    place = find_value(frame, key)
    assert place
    value = frame[place]
    if b"." in value and frame[place.start - 1] not in b'"':
        return dump(float(value))
    return value if value.translate(PLAIN) == value else _respelled(value, wire)


def _respelled(body: bytes, wire: Wire) -> bytes:
    """A string's inside, with the escapes that the wire would have used."""
    return wire.encode({"": string_of(body)}).removeprefix(b'data: {"":"').removesuffix(b'"}\n\n')
