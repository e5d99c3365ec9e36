import pickle
import tracemalloc
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sse
from fuzz import reference
from sse._delimiter import DELIMITER, frame_ends
from tests.support.sse_strategies import cuts, sse_bytes


def run(chunks, **options):
    splitter = sse.Splitter(**options)
    return [bytes(frame) for chunk in chunks for frame in splitter.feed(chunk)], splitter.close()


def short_strings(longest):
    for length in range(longest + 1):
        yield from map(bytes, product(b"a\r\n", repeat=length))


def test_every_short_string_splits_as_the_pattern_and_the_reference_do():
    for data in short_strings(8):
        assert list(frame_ends(data)) == [match.end() for match in DELIMITER.finditer(data)]
        frames, tail = reference.frames(data)
        expected = [*frames, tail] if tail else frames
        assert list(sse.split(data)) == expected
        assert list(sse.split(data, reverse=True)) == expected[::-1]


def test_every_short_string_at_every_cut_follows_the_rule_for_a_last_cr():
    for data in short_strings(6):
        for first, second in product(range(len(data) + 1), repeat=2):
            splitter, tail = sse.Splitter(), b""
            for chunk in reference.cut(data, [first, second]):
                frames, tail = reference.frames(tail + chunk)
                if frames and not tail and frames[-1].endswith(b"\r\n\r"):
                    tail = frames.pop()
                assert splitter.feed(chunk) == frames
            assert splitter.close() == tail


@given(sse_bytes, cuts)
def test_frames_are_lossless(data, offsets):
    frames, tail = run(reference.cut(data, offsets))
    assert b"".join(frames) + tail == data


@given(st.lists(st.sampled_from([b"", b"data: x", b": c"])), st.sampled_from("nrb"), cuts)
def test_with_one_kind_of_line_end_the_cuts_do_not_matter(lines, kind, offsets):
    data = {"n": b"\n", "r": b"\r", "b": b"\r\n"}[kind].join(lines)
    assert run(reference.cut(data, offsets)) == reference.frames(data)


@pytest.mark.parametrize("end", [b"\n\n", b"\r\n\r\n", b"\r\r"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_frame_within_a_chunk_is_a_read_only_view_of_it(end, count):
    chunk = (b"data: x" + end) * count
    frames = [*sse.Splitter().feed(chunk), *sse.split(chunk), *sse.split(chunk, reverse=True)]
    assert len(frames) == 3 * count
    assert all(frame.obj is chunk and frame.readonly for frame in frames)


@pytest.mark.parametrize("end", [b"\n\n", b"\r\n\r\n", b"\r\r"])
def test_large_frames_are_not_copied(end):
    chunk = (b"data: " + b"x" * 2_000_000 + end) * 3
    tracemalloc.start()
    frames = [*sse.Splitter().feed(chunk), *sse.split(chunk), *sse.split(chunk, reverse=True)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(frames) == 9
    assert peak < 50_000


def test_a_mutable_chunk_is_copied_on_entry():
    chunk = bytearray(b"data: a\n\ndata")
    splitter = sse.Splitter()
    (frame,) = splitter.feed(memoryview(chunk))
    chunk[:] = b"x" * len(chunk)
    assert (frame, splitter.close()) == (b"data: a\n\n", b"data")


@pytest.mark.parametrize("size", [1, 4, 100])
def test_the_limit_is_exact_however_the_bytes_are_cut(size):
    chunks = reference.pieces(b"data: abc\n\n" * 2, size)
    assert len(run(chunks, max_event_size=11)[0]) == 2
    with pytest.raises(sse.EventTooLarge, match=r"max_event_size \(\d+ bytes"):
        run(chunks, max_event_size=10)


def test_the_limit_holds_for_whole_events_and_for_a_tail():
    splitter = sse.Splitter(max_event_size=10)
    assert splitter.feed(b"a\n\n" * 2) == [b"a\n\n"] * 2
    with pytest.raises(sse.EventTooLarge, match=r"max_event_size \(\d+ bytes"):
        splitter.feed(b"data: abc\n\n")
    assert run([b"x" * 10], max_event_size=10) == ([], b"x" * 10)


def test_past_the_limit_finished_frames_are_kept_and_later_calls_raise():
    splitter = sse.Splitter(max_event_size=10)
    with pytest.raises(sse.EventTooLarge, match=r"max_event_size \(10 bytes\)") as caught:
        splitter.feed(b"data: a\n\n" + b"x" * 11)
    assert caught.value.completed == [b"data: a\n\n"]
    for call in (lambda: splitter.feed(b"\n\n"), splitter.close):
        with pytest.raises(sse.EventTooLarge) as again:
            call()
        assert pickle.loads(pickle.dumps(again.value)).completed == []


@pytest.mark.parametrize("reader", [sse.Splitter, sse.Decoder])
def test_the_callers_mistakes_raise(reader):
    with pytest.raises(TypeError, match="expected bytes, got str"):
        reader().feed("data: x\n\n")
    with pytest.raises(ValueError, match="positive"):
        reader(max_event_size=0)
    closed = reader()
    closed.feed(b"data: x\n\n")
    assert closed.close() == closed.close()
    with pytest.raises(ValueError, match="after close"):
        closed.feed(b"data: x\n\n")
