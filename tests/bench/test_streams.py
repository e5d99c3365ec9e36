from dataclasses import replace

import pytest

import dialects
from bench import contenders, generated, growth, production, rows, twins
from bench.stream import Crowd, every, per_event, ragged, whole
from dialects.testing.turns import Turn

ON_CROWDS = [contenders.ASSEMBLERS, contenders.HAND_LOOPS]
OUR_OWN = [
    contender
    for contender in vars(contenders).values()
    if isinstance(contender, contenders.Contender) and not contender.is_peer
    if contender not in ON_CROWDS
]


def stream_of(dialect="chat", seed=0):
    provider = next(iter(generated.PROVIDERS[dialect]))
    return generated.write(dialect, provider, Turn(text=generated.tokens(40, seed)), seed=seed)


def test_the_seed_alone_decides_a_stream():
    assert stream_of(seed=1) == stream_of(seed=1) != stream_of(seed=2)


@pytest.mark.parametrize("dialect", generated.PROVIDERS)
def test_each_round_has_new_ids_and_the_same_text(dialect):
    stream = stream_of(dialect)
    results = [dialects.assemble(stream.reissued(number).frames) for number in range(3)]
    assert len({result.id for result in results}) == 3
    assert {result.text for result in results} == {stream.expect["text"]}


@pytest.mark.parametrize("cut", [per_event, whole, ragged, every(1), every(1024)])
def test_cuts_lose_nothing(cut):
    frames = stream_of().frames
    assert b"".join(cut(frames)) == b"".join(frames)


@pytest.mark.parametrize("contender", OUR_OWN, ids=lambda contender: contender.name)
def test_each_check_notices_a_lost_event(contender):
    stream = stream_of()
    contender.verify(stream, ragged)
    with pytest.raises(AssertionError):
        contender.verify(stream, lambda frames: frames[:5] + frames[6:])


@pytest.mark.parametrize("contender", ON_CROWDS, ids=lambda contender: contender.name)
def test_a_crowd_takes_turns_and_its_check_notices_a_lost_event(contender):
    crowd = Crowd([stream_of(seed=0), stream_of(seed=1)])
    assert [place for place, _ in crowd.frames[:4]] == [0, 1, 0, 1]
    contender.verify(crowd, per_event)
    with pytest.raises(AssertionError):
        contender.verify(crowd, lambda frames: frames[:5] + frames[6:])


def test_the_check_of_redaction_notices_a_key_that_got_through():
    unedited = replace(contenders.REDACT, function="repair")
    with pytest.raises(AssertionError):
        for stream in twins.long("chat"):
            unedited.verify(stream, per_event)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_bytes_split_finds_no_frames_where_the_splitter_does(line_end):
    stream = generated.write("chat", "openai", Turn(text=["a", "b"]), line_end=line_end)
    contenders.SPLITTER.verify(stream, whole)
    with contenders.BYTES_SPLIT.loaded() as split:
        assert list(split(stream.frames, "chat")) == whole(stream.frames)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("shape", growth.GROWTHS, ids=lambda shape: shape.work)
def test_each_growing_stream_is_sound_and_grows(shape):
    small, large = shape.make(1000), shape.make(2000)
    shape.ours.verify(small, shape.cut)
    assert large.size > 1.3 * small.size


@pytest.mark.sampled(2)
@pytest.mark.parametrize("row", rows.PRODUCTION, ids=lambda row: row.work)
def test_each_production_row_is_checked(row):
    [stream] = row.workload()
    row.ours.verify(stream, row.cut)
    with pytest.raises(AssertionError):
        row.ours.verify(stream, lambda frames: row.cut(frames[:1] + frames[2:]))


def test_the_check_of_a_rollout_notices_a_wrong_id():
    [stream] = production.token_ids()
    with pytest.raises(AssertionError):
        contenders.ASSEMBLER.verify(
            stream, lambda fs: [f.replace(b'ids":[', b'ids":[1') for f in fs]
        )


def test_near_misses_do_differ():
    assert sum(b'null,"logprobs"' in frame for frame in growth.near_misses(300).frames) > 50
