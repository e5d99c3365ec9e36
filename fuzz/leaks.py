"""A marker planted anywhere in a stream never gets past `Redact`, whole or joined from pieces."""

import re
from copy import deepcopy

import dialects
from dialects._base.signatures import payload_of
from dialects._json.values import leaves
from dialects._registry import parts_of
from dialects.edit import Redact
from dialects.gemini._wire import is_reply
from dialects.testing import cuts, generate
from dialects.testing.turns import ALL_DIALECTS
from fuzz import fast_path
from fuzz.driving import assembled, codes_of, dice_for
from fuzz.editing import events_in

MARKER = "sk-Zq7LeakMarker0123456789x"
PATTERN = r"sk-Zq7\w{20,}"

# The manual's exceptions: ids and names that the client sends back, signatures, and padding.
_EXCEPTIONS = {
    *("id", "item_id", "call_id", "tool_use_id", "toolUseId", "responseId", "file_id"),
    *("container_id", "previous_response_id", "model", "modelVersion", "system_fingerprint"),
    *("createTime", "format", "name", "signature", "thoughtSignature", "thought_signature"),
    *("encrypted_content", "encrypted_index", "redactedContent", "obfuscation", "p"),
}
# Three of those again, as some Gemini servers spell them. They go out in camelCase.
_RESPELLED = ("response_id", "model_version", "create_time")
_WRAPPED = re.compile(r"ssesig01[\w+/-]+")
_SEALED = ("redacted_thinking", "reasoning.encrypted")
_NEW_VALUES = (
    MARKER,
    [f"a,{MARKER}"],
    {"id": MARKER},
    {"type": MARKER, "data": MARKER},
    {MARKER: 1},
    [{"index": 0, "signature": [{"url": f"https://x.example/?key={MARKER}"}]}],
)


def target(data):
    """An input with no events seeds a generated stream, so that binary dialects are tried too."""
    dice = dice_for(data)
    dialect, events = assembled(data).dialect, events_in(data)
    if not (dialect and events) or dice.random() < 0.2:
        dialect = dice.choice(ALL_DIALECTS)
        events = events_in(generate(dialect, seed=dice.randrange(10**6)))
    check(dialect, planted(events, dice), dice.choice([dialect, dice.choice(ALL_DIALECTS)]), dice)


def places_in(events):
    """The path of each string that the manual does not except."""
    return [
        path
        for path, value in leaves(events)
        if type(value) is str
        and path[-1] not in _EXCEPTIONS
        and not (path[-1] in _RESPELLED and is_reply(_holder(events, path)))
        and not (path[-1] == "data" and _holder(events, path).get("type") in _SEALED)
    ]


def planted(events, dice):
    events, places = deepcopy(events), places_in(events)
    way = dice.choice([_in_a_string, _in_two_pieces, _in_every_copy, _in_a_new_field])
    (way if places else _in_a_new_field)(events, places, dice)
    return events


def plant_at(events, path, before="", after=f" {MARKER} "):
    holder = _holder(events, path)
    holder[path[-1]] = before + holder[path[-1]] + after


def _in_a_string(events, places, dice):
    plant_at(events, dice.choice(places))


def _in_two_pieces(events, places, dice):
    path, cut = dice.choice(places), dice.randrange(1, len(MARKER))
    later = [other for other in places if other[1:] == path[1:] and other[0] > path[0]]
    plant_at(events, path, after=f" {MARKER[:cut]}")
    for other in later[:1]:
        plant_at(events, other, before=f"{MARKER[cut:]} ", after="")


def _in_every_copy(events, places, dice):
    """So that a token, its mirrors and its closing events still agree."""
    path = dice.choice(places)
    token = _holder(events, path)[path[-1]]
    for other in places if len(token) > 2 else [path]:
        holder = _holder(events, other)
        holder[other[-1]] = holder[other[-1]].replace(token, f"{token} {MARKER} ", 1)


def _in_a_new_field(events, places, dice):
    holders = [_holder(events, path) for path, _ in leaves(events)]
    holder = dice.choice([each for each in holders if type(each) is dict] or events)
    holder["novel"] = deepcopy(dice.choice(_NEW_VALUES))


def _holder(events, path):
    for step in path[:-1]:
        events = events[step]
    return events


def check(dialect, events, to, dice):
    """The stream may also be cut, fail or be stopped. Return what the client got."""
    wire, ending = parts_of(dialect).wire, dice.choice(["whole"] * 3 + ["cut", "failure", "stop"])
    frames = list(map(wire.encode, events))
    if ending == "whole":
        frames += [b"data: [DONE]\n\n"] * wire.ends_with_done
    else:
        del frames[dice.randrange(len(frames) + 1) :]
    if ending == "failure":
        frames.append(dialects.Writer(dialect, model="m").fail(f"cannot say {MARKER}"))
    if not wire.binary and dice.random() < 0.2:
        frames.insert(dice.randrange(len(frames) + 1), f": {MARKER}\n\n".encode())
    chunks = cuts(b"".join(frames), seed=dice.randrange(99)) if dice.random() < 0.5 else frames

    relay = dialects.Relay(dialect, to=to, edit=[Redact(PATTERN)], carry_signatures=True)
    with fast_path.eager():
        sent = b"".join(map(relay.feed, chunks))
        if ending == "stop":
            relay.stop("Stopped.")
        assert "internal-error" not in codes_of(relay.close().faults)
    sent += relay.release()
    assert_no_marker(sent, to)
    return sent


def assert_no_marker(sent, dialect):
    got = assembled(sent, dialect)
    seen = [sent.decode(errors="replace"), repr(events_in(sent)), repr(got)]
    seen += (repr(payload_of(wrapped)) for wrapped in _WRAPPED.findall(seen[1]))
    assert not any(MARKER in text for text in seen), "the marker has reached the client"
