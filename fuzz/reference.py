"""The standard's rules, written slowly and obviously. Shares no code with the product."""

import json
from itertools import pairwise


def line_end(data, at):
    """The length of the line end at this offset, or 0."""
    if data[at : at + 2] == b"\r\n":
        return 2
    return 1 if data[at : at + 1] in (b"\r", b"\n") else 0


def frames(data):
    """The frames of a whole buffer, and its tail."""
    found, start, at = [], 0, 0
    while at < len(data):
        first = line_end(data, at)
        second = first and line_end(data, at + first)
        at += first + second or 1
        if second:
            found.append(data[start:at])
            start = at
    return found, data[start:]


def decode(data):
    """A whole buffer's events as (event, data, id), its last event id, and its retry."""
    text = data.decode("utf-8", "replace").removeprefix("\ufeff")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]
    events, values, name, pending_id, last_id, retry = [], [], "", "", "", None
    for line in lines:
        if line == "":
            last_id = pending_id
            if values:
                events.append((name or "message", "\n".join(values), last_id))
            values, name = [], ""
            continue
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if field == "data":
            values.append(value)
        elif field == "event":
            name = value
        elif field == "id" and "\0" not in value:
            pending_id = value
        elif field == "retry" and 0 < len(value) <= 640 and set(value) <= set("0123456789"):
            retry = int(value)
    return events, last_id, retry


def events(data):
    return decode(data)[0]


def cut(data, offsets):
    """The data in pieces, cut at these offsets (taken modulo its length)."""
    edges = [0, *sorted(offset % (len(data) + 1) for offset in offsets), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def canonical(arguments):
    """A call's arguments in one spelling: some dialects carry the object, and not its text."""
    try:
        text = json.dumps(json.loads(arguments.strip() or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # lone halves


def is_object(arguments):
    try:
        return type(json.loads(arguments, parse_constant=int)) is dict  # `int` refuses NaN
    except (ValueError, RecursionError):
        return False


def values(data):
    """Each event's name and payload, however its JSON is spelled."""
    return [(name, canonical(payload)) for name, payload, _ in events(data)]
