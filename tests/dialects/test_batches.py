"""Lists in a run, batches, and reading that is put off: nobody can tell any of them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.edit import Redact
from dialects.testing.turns import Turn, write
from fuzz import events as e
from fuzz import fast_path


def entry(token, **more):
    return {"token": token, "logprob": -0.25, "bytes": [*token.encode()], "top_logprobs": []} | more


def chat(number, token, **choice):
    return e.chunk([{"index": 0, "delta": {"content": token}, "finish_reason": None} | choice])


def completion(number, token):
    logprobs = {"tokens": [token], "token_logprobs": [-0.5], "top_logprobs": [{token: -0.5}]}
    logprobs["text_offset"] = [number]
    choice = {"index": 0, "text": token, "logprobs": logprobs, "token_ids": [number + 1]}
    return {"id": "c", "object": "text_completion", "choices": [choice]}


def ids_first(number, token):
    return e.chunk([{"token_ids": [number + 1], "index": 0, "delta": {"content": token}}])


SHAPES = {
    "ids": lambda n, t: chat(n, t, token_ids=[n + 300]),
    "ids first": ids_first,
    "several ids": lambda n, t: chat(n, t, token_ids=[*range(n % 3 + 1)]),
    "logprobs and ids": lambda n, t: chat(
        n, t, logprobs={"content": [entry(t)]}, token_ids=[n + 1]
    ),
    "padded logprobs": lambda n, t: (
        chat(n, t, logprobs={"content": [entry(t)], "refusal": None})
        | {"obfuscation": "x" * (n % 5)}
    ),
    "top logprobs": lambda n, t: chat(
        n, t, logprobs={"content": [entry(t, top_logprobs=[entry("a"), entry(t)])]}
    ),
    "completions": completion,
    "timings": lambda n, t: chat(n, t) | {"timings": {"n": n + 1, "ms": n + 0.5}},
    "usage": lambda n, t: {"n": n + 1} | chat(n, t) | {"usage": {"completion_tokens": n + 1}},
    "clock": lambda n, t: (
        chat(n, t, token_ids=[n + 1]) | {"created": 1700000000 + n // 15, "p": "a"}
    ),
}
TOKENS = ("a", " b", "\n", '"', "é", "[", "]}", "{")
RELAYS = ({}, {"content": False}, {"repair": True}, {"model": "m2"}, {"to": "anthropic"})


def frames_of(shape, count=40):
    events = [SHAPES[shape](n, TOKENS[n % len(TOKENS)]) for n in range(count)]
    return [b"data: %b\n\n" % compact(event) for event in events]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def relayed(chunks, **options):
    relay = dialects.Relay(None, **options)
    sent = [(relay.feed(chunk), relay.ended) for chunk in chunks]
    return sent, relay.close(), relay.release(), relay.dropped


def outcomes(frames):
    yield dialects.assemble(frames, check=False)
    yield dialects.assemble(frames, check=False, content=False)
    yield dialects.assemble(b"".join(frames), check=False)
    yield relayed([b"".join(frames)])
    for options in RELAYS[:3]:
        yield relayed(frames, **options)


def assert_paths_agree(frames):
    with fast_path.off():
        expected = list(outcomes(frames))
    with fast_path.eager():
        assert list(outcomes(frames)) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_carried_and_comes_out_the_same(shape):
    frames = frames_of(shape, 120)
    readers = [dialects.Relay(None, **options) for options in RELAYS[:3]]
    for reader in (*readers, dialects.Assembler(), dialects.Assembler(content=False)):
        for frame in frames:
            reader.feed(frame)
        assert fast_path.carried(reader) > 105
    assert_paths_agree(frames)


@pytest.mark.parametrize("shape", SHAPES)
def test_outputs_that_are_written_anew_are_the_same(shape):
    def written():
        frames = [*frames_of(shape, 20), e.frame(e.STOP), e.DONE]
        sent = [relayed(frames, **options) for options in RELAYS[3:]]
        if "logprobs" in shape or "ids" in shape:  # with editors, other values go out after a run
            sent.append(relayed(frames, edit=[Redact("a b")]))
        return sent

    with fast_path.off():
        expected = written()
    assert written() == expected


def test_ids_and_logprobs_are_in_the_choice_one_for_each_token():
    result = dialects.assemble(frames_of("logprobs and ids", 2000), check=False)
    [choice] = result.response["choices"]
    assert choice["token_ids"] == [*range(1, 2001)]
    assert [each["token"] for each in choice["logprobs"]["content"]] == [*TOKENS] * 250


def test_a_responses_runs_logprobs_are_kept():
    frames = write("responses", Turn(text=["ab"] * 60)).frames
    listed = b'"logprobs":[%b]' % compact(entry("ab"))
    frames = [f.replace(b'"logprobs":[]', listed) for f in frames[:55]]
    assembler = dialects.Assembler()
    assembler.feed(b"".join(frames))
    assert fast_path.carried(assembler) > 40
    [part] = assembler.close().response["output"][0]["content"]
    assert len(part["logprobs"]) == len(part["text"]) // 2 > 45
    assert_paths_agree(frames)


BAD_INSIDES = (
    *(b"", b"0", b"01", b"1,", b"1,2", b"-1", b"1e999", b"NaN", b"9" * 5000, b"1\n", b"1\r,2"),
    *(b"1],[2", b"[1", b"1]", b'"', b'"\\ud83d"', b'"\xff"', b"1],9007199254740993,[2", b"null"),
    *(b'{"token":"a"}', b'{"token":"a","logprob":null}', b'{"logprob":-1e999}'),
    b'{"logprob":-1,"top_logprobs":[{"token":"a"}]}',
    b'1],"error":{"message":"no"},"x":[1',
    b'1],"finish_reason":"error","x":[1',
    *(b"[" * depth + b"]" * depth for depth in (140, 197)),
)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("inside", BAD_INSIDES, ids=lambda inside: repr(inside[:30]))
def test_one_bad_list_in_a_batch(inside):
    frames = frames_of("logprobs and ids", 24)
    for good in (b"17", compact(entry("a"))):
        bad = frames[16].replace(b"[%b]" % good, b"[%b]" % inside)
        assert bad != frames[16]
        assert_paths_agree([*frames[:16], bad, *frames[17:]])


def test_two_bad_lists_do_not_make_up_for_each_other():
    frames = frames_of("logprobs and ids", 24)
    for number, damage in ((16, b"%b,[1"), (17, b"2],%b"), (18, b'%b],[{"logprob":1}')):
        good = compact(entry(TOKENS[number % len(TOKENS)]))
        frames[number] = frames[number].replace(good, damage % good)
    assert_paths_agree(frames)


@given(
    st.sampled_from(sorted(SHAPES)),
    st.integers(0, 29),
    st.integers(0, 150),
    st.integers(0, 2),
    st.sampled_from([b"", *(bytes([byte]) for byte in b'"\\01,.[]{}e- \n\r\xff')]),
)
def test_a_batch_with_one_bad_frame(shape, number, from_end, removed, added):
    frames = frames_of(shape, 30)
    at = max(0, len(frames[number]) - from_end)
    frames[number] = frames[number][:at] + added + frames[number][at + removed :]
    assert_paths_agree(frames)


@pytest.mark.parametrize("limit", [4000, 9000, 20000])
def test_the_limit_is_passed_at_the_same_event(limit):
    frames = frames_of("logprobs and ids", 100)
    with fast_path.off():
        expected = dialects.assemble(frames, check=False, max_response_size=limit)
    assert expected.error.kind == "limit"
    assert dialects.assemble(frames, check=False, max_response_size=limit) == expected


@pytest.mark.parametrize("look", ["ended", "has_output", "snapshot"])
def test_a_first_look_sees_all_that_was_fed(look):
    assembler = dialects.Assembler()
    for frame in e.frames(*e.chat(e.delta(content="a"))):
        assembler.feed(frame)
    assert assembler.snapshot().text == "a" if look == "snapshot" else getattr(assembler, look)


def test_a_chunk_that_waits_is_copied_and_a_wrong_one_raises_at_once():
    assembler, buffer = dialects.Assembler(), bytearray(e.frame(e.delta(content="a")))
    assembler.feed(buffer)
    buffer.clear()
    with pytest.raises(TypeError, match="expected bytes"):
        assembler.feed("data: ")
    assembler.feed_dict(e.delta(content="b"))
    assert assembler.close().text == "ab"
    with pytest.raises(ValueError, match="after close"):
        assembler.feed(b"")


def test_the_fast_path_starts_however_often_someone_looks():
    assembler = dialects.Assembler()
    for number, frame in enumerate(frames_of("ids", 300)):
        assembler.feed(frame)
        if number % 16 == 0:
            assembler.snapshot()
    assert fast_path.carried(assembler) > 0
