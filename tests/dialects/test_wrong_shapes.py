"""Any field of any event may be missing or of another type, and text always stays text."""

import json
from copy import deepcopy

import pytest

import dialects
from dialects._json.values import at
from dialects.testing.turns import DIALECTS, Turn, write
from fuzz import events as e
from fuzz import grammar, reference
from tests.support.relaying import codes, counts, relayed, said

TURN = Turn(text=["<a>", "<b>"], reasoning=["<r>"], calls=[("f", ['{"x":', "1}"])])
MISSING = object()
WRONG = (MISSING, None, True, -1, 10**12, "x", "\ud83c", [], [None], {}, {"a": 1})


def paths(value):
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield (key,)
        yield from ((key, *rest) for rest in paths(value[key]))


def with_value(event, path, value):
    holder = event = deepcopy(event)
    for key in path[:-1]:
        holder = holder[key]
    if value is MISSING:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return event


@pytest.mark.sampled(7)
@pytest.mark.parametrize(
    "value", WRONG, ids=lambda value: "missing" if value is MISSING else ascii(value)
)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_field_of_every_event(dialect, value):
    stream = write(dialect, TURN)
    for number, event in enumerate(stream.events):
        for path in paths(event):
            payload = json.dumps(with_value(event, path, value)).encode()
            frames = list(stream.frames)
            frames[number] = frames[number].partition(b"data: ")[0] + b"data: %b\n\n" % payload
            out = relayed(frames, dialect, repair=True)
            result, where = out.result, (number, path)
            assert "internal-error" not in codes(result.faults), where
            json.dumps(result.response, ensure_ascii=False, allow_nan=False).encode()
            for word in ("<a>", "<b>"):
                if "second-message" in codes(result.faults):
                    assert path[-1] in ("id", "responseId"), where  # as after a retry
                elif word not in json.dumps(event):  # a good event's text is kept
                    assert word in json.dumps(result.response), where
                elif path[-1] == "type" and type(value) is str:
                    pass  # it is now an unknown event, and those are skipped
                elif result.status == "complete" and word.encode() in payload:
                    assert word in json.dumps(result.response), where
            if out.relay.failure and result.status == "complete":
                assert "text-mismatch" in codes(result.faults), where  # wrong text had gone out
            elif result.status == "complete":
                grammar.check(dialect, out.data)


@pytest.mark.parametrize("blank", ["", None], ids=repr)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_blank_in_a_later_event_erases_nothing(dialect, blank):
    """Servers that write from one struct send every field in every event."""
    stream, earlier, tried = write(dialect, TURN), set(), 0
    wanted = dialects.assemble(stream.data)
    for number, event in enumerate(stream.events):
        present = set(paths(event))
        for path in earlier - present:
            if type(at(event, *path[:-1])) is dict:
                frames = list(stream.frames)
                frames[number] = e.frame(with_value(event, path, blank))
                result = dialects.assemble(frames, check=False)
                assert (result.status, said(result)) == ("complete", said(wanted)), (number, path)
                assert (result.id, result.model) == (wanted.id, wanted.model), (number, path)
                assert counts(result.usage) == counts(wanted.usage), (number, path)
                tried += 1
        earlier |= present
    assert tried


HOSTILE = 'x\n\ndata: [DONE]\n\nevent: message_stop\rid: 1\r\n"\\\u2028%s%b{0}\x1b[2J'


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize("source", DIALECTS)
def test_no_text_can_start_a_field_or_an_event(source, target):
    def sent(word):
        frames = write(source, Turn(text=["WORD"] * 12, calls=[("WORD", ["{}"])])).frames
        data = b"".join(frames[:-3] if source == "chat" else frames[:-2])
        data += e.frame({"error": {"message": "WORD", "code": "WORD"}})
        for place in (b"WORD", b"toy-model", b"call_0", b"chatcmpl-", b"msg_", b"resp_"):
            data = data.replace(place, json.dumps(word).encode()[1:-1])
        return relayed(data, source, to=target, model=word).data

    hostile, plain = sent(HOSTILE), sent("word")
    assert len(hostile.splitlines()) == len(plain.splitlines()) and b"\x1b" not in hostile
    assert [name for name, _, _ in reference.events(hostile)] == [
        name for name, _, _ in reference.events(plain)
    ]
    seen = dialects.assemble(hostile, check=False)
    assert (seen.text, seen.model, seen.error.message) == (HOSTILE * 12, HOSTILE, HOSTILE)


@pytest.mark.parametrize("dialect", ["anthropic", "responses"])
def test_an_events_type_cannot_start_a_line(dialect):
    frames = write(dialect, TURN).frames
    frames.insert(1, b"data: %b\n\n" % json.dumps({"type": HOSTILE, "x": "\ud83c"}).encode())
    sent = relayed(frames, dialect, repair=True).data
    assert not any(line.startswith((b"id:", b"data: [DONE]")) for line in sent.splitlines())
    assert dialects.assemble(sent).text == "<a><b>"
