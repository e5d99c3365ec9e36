import pytest
from hypothesis import given
from hypothesis import strategies as st

import sse
from fuzz import reference
from tests.support.sse_strategies import sse_bytes

one_line = st.text().filter(lambda text: not set(text) & set("\r\n\0"))


@given(sse_bytes)
def test_parse_reads_a_frame_as_the_slow_parser_does(data):
    for frame in sse.split(data):
        event = sse.parse(frame)
        found = [(event.event, event.data, event.id)] if event else []
        assert found == reference.events(bytes(frame) + b"\n\n")


@pytest.mark.parametrize(
    ("frame", "done"),
    [
        (b"data: [DONE]\n\n", True),
        (b"data:[DONE]", True),
        (b": hi\r\nevent: done\r\ndata:  [DONE]\t\r\n\r\n", True),
        (b"data: [DONE]x\n\n", False),
        (b'data: {"text":"data: [DONE]"}\n\n', False),
        (b"data: [DONE]\ndata: more\n\n", False),
        (b": [DONE]\n\n", False),
    ],
)
def test_is_done(frame, done):
    assert sse.is_done(memoryview(frame)) is done


@given(st.text(), one_line, one_line, st.integers(0, 10**9), st.text())
def test_what_is_written_reads_back_as_one_event(data, event, id, retry, note):
    written = sse.comment(note) + sse.encode(data, event=event, id=id, retry=retry)
    data = data.replace("\r\n", "\n").replace("\r", "\n")
    assert reference.decode(written) == ([(event or "message", data, id)], id, retry)


def test_exact_spelling():
    assert sse.encode(b"a\r\nb", event="e") == b"event: e\ndata: a\ndata: b\n\n"
    assert sse.comment("keepalive") == b": keepalive\n"


@pytest.mark.parametrize(
    "fields", [{"event": "a\nb"}, {"id": "a\r"}, {"id": "\0"}, {"retry": -1}, {"retry": "1\n"}]
)
def test_a_field_that_cannot_be_written_raises(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        sse.encode("x", **fields)
