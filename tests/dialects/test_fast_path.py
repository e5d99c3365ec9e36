"""The fast path takes only what the ordinary path would read the same way."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import dialects
from dialects._engine.fast.learner import Learner
from dialects.testing.turns import DIALECTS, HABITS, Style, Turn, write
from fuzz import events as e
from fuzz import fast_path, reference

LONG = Turn(text=[f" word{number}" for number in range(200)], reasoning=[" so"] * 100)
STYLES = [(dialect, habit) for dialect in DIALECTS for habit in ("", *HABITS[dialect])]


def assert_paths_agree(frames):
    with fast_path.off():
        expected = dialects.assemble(frames, check=False)
    with fast_path.eager():
        assert dialects.assemble(frames, check=False) == expected  # in batches
    assert dialects.assemble(iter(frames), check=False) == expected  # one by one
    return expected


def carried(frames, *, in_batches=False):
    assembler = dialects.Assembler()
    for frame in frames:
        assembler.feed(frame)
        assert in_batches or assembler.ended in (True, False)
    return fast_path.carried(assembler)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("dialect", "habit"), STYLES)
def test_it_carries_a_long_stream_with_any_habit(dialect, habit, line_end):
    stream = write(dialect, LONG, Style(frozenset([habit]), line_end))
    for chunks in (
        stream.frames,
        reference.pieces(stream.data, 4096),
        reference.pieces(stream.data, 97),
    ):
        assert carried(chunks) >= 270
        assert carried(chunks, in_batches=True) >= 270


@pytest.mark.sampled(4)
@pytest.mark.parametrize(("dialect", "habit"), STYLES)
def test_damage_anywhere_in_one_event_of_a_run(dialect, habit):
    tokens = ["ab"] * (22 if dialect == "gemini" else 14)  # Gemini's runs start later
    turn = Turn(reasoning=tokens) if habit == "details" else Turn(text=tokens)
    frames = write(dialect, turn, Style(frozenset([habit, "created"]))).frames
    at = max(number for number, frame in enumerate(frames) if b'"ab"' in frame) - 1
    frame, damages = frames[at], itertools.cycle((b'"', b"\\", b"0", b"\n", b"\xff", b"", b" "))
    assert carried(frames[: at + 1]) > carried(frames[:at])
    for offset in range(len(frame)):
        damaged = frame[:offset] + next(damages) + frame[offset + offset % 2 :]
        assert_paths_agree([*frames[:at], damaged, *frames[at + 1 :]])


NO_STRING_BODIES = (b'"', b'a"b', b"\\", b"\\u00", b"\\x", b"a\nb", b"\t", b"\xff", b"\\ud83c")
AFTER_AN_ESCAPED_BACKSLASH = (b'\\\\"', b'\\\\n"', b"\\\\n")
INJECTED = b'x","refusal":"no'


@pytest.mark.parametrize(
    "value", [*NO_STRING_BODIES, *AFTER_AN_ESCAPED_BACKSLASH, INJECTED, b"", b"\\n", "é".encode()]
)
@pytest.mark.parametrize("hole", [b"LEFT", b"TOKEN", b"RIGHT"])
def test_each_string_hole_takes_only_a_strings_inside(hole, value):
    def chunk(left, token, right):
        return e.frame({"a": left} | e.delta(content=token) | {"z": right})

    run = [chunk(f"l{n}", "t", f"r{n}") for n in range(12)]
    odd = chunk("LEFT", "TOKEN", "RIGHT").replace(hole, value)
    frames = e.frames(*e.chat(*run, odd, *run[:2]))
    assert carried(frames[:13]) > 0
    assert_paths_agree(frames)
    assert_paths_agree(frames[:14])


@pytest.mark.parametrize(
    "value", [b"0", b"01", b"-1", b"1.5", b"1.", b"", b"null", b"9" * 5000, b'1,"b":2']
)
@pytest.mark.parametrize("hole", [b"777", b"888"])
def test_each_number_hole_takes_only_a_number(hole, value):
    def chunk(left, right):
        return e.frame({"a": left} | e.delta(content="t") | {"z": right})

    frames = e.frames(e.ROLE, *(chunk(n, n + 1) for n in range(1, 13)))
    assert carried(frames) > 0
    assert_paths_agree([*frames, chunk(777, 888).replace(hole, value), frames[-1]])
    assert_paths_agree([*frames, chunk(777, 888).replace(hole, value)])


def test_a_token_that_stands_twice_must_be_the_same_twice():
    def chunk(plain, detail):
        details = [{"type": "reasoning.text", "text": detail, "index": 0}]
        return e.delta(reasoning=plain, reasoning_details=details)

    frames = e.frames(*e.chat(*[chunk("a", "a")] * 12, chunk("b", "c"), chunk("a", "a")))
    assert carried(frames) > 0
    message = assert_paths_agree(frames).response["choices"][0]["message"]
    assert message["reasoning_details"][0]["text"] == "a" * 12 + "ca"


@pytest.mark.parametrize(
    "delta",
    [
        b'{"content":"decoy","content":"%b"}',
        b'{"content":"%b","content":"always"}',
        b'{"con\\u0074ent":"%b"}',
        b'{"content" : "%b"}',
        b'{"content":"%b","tags":["7190283465"]}',
        b'{"content":"%b","name":"\\"content\\":\\"x"}',
        b'{"content":"%b","annotations":[{"url":"u"}]}',
    ],
)
def test_odd_spellings_of_a_delta(delta):
    template = e.frame(e.delta(content="HERE")).replace(b'{"content":"HERE"}', delta)
    assert_paths_agree(e.frames(*e.chat(*(template % b"t%d" % n for n in range(20)))))


def test_the_last_value_wins_and_a_fault_shows_where_it_first_did():
    chunks = [
        e.delta(role="assistant", content="a") | {"usage": {"completion_tokens": n}, "created": n}
        for n in range(30)
    ]
    result = assert_paths_agree(e.frames(*chunks))
    assert (result.usage.output_tokens, result.response["created"]) == (29, 1)
    assert [(fault.code, fault.event) for fault in result.faults] == [("repeated-field", 2)]


def test_a_brace_in_a_run_of_arguments_is_left_to_mend():
    pieces = [*[" "] * 12, "{}", '{"a":', *["1"] * 12, "}"]
    frames = e.frames(*e.chat(e.call(0, "", "f", "c"), *(e.call(0, piece) for piece in pieces)))
    assert assert_paths_agree(frames).tool_calls[0].input == {"a": 111_111_111_111}


def test_a_stream_of_ever_new_shapes_makes_few_tries(monkeypatch):
    tries, run_like = [], Learner.run_like
    monkeypatch.setattr(Learner, "run_like", lambda *given: tries.append(1) or run_like(*given))
    chunks = [e.delta(content="a") | {f"key{n // 2}": 1} for n in range(2000)]
    assert dialects.assemble(e.frames(*e.chat(*chunks))).text == "a" * 2000
    assert 5 < len(tries) < len(chunks) / 50


def test_streams_on_threads_share_nothing_that_changes_their_results():
    streams = [
        write(d, LONG, Style(frozenset([habit]), seed=n)) for n, (d, habit) in enumerate(STYLES * 2)
    ]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(dialects.assemble, (stream.frames for stream in streams)))
    assert [result.response for result in results] == [stream.response for stream in streams]


def test_padding_does_not_stand_in_for_the_bytes_before_it():
    frames = write("anthropic", Turn(text=["ab"] * 14), Style(frozenset(["blanks"]))).frames
    at = max(number for number, frame in enumerate(frames) if b'"ab"' in frame)
    frames[at] = frames[at].replace(b'"ab"}', b'"ab')
    assert carried(frames[:at]) > 0
    assert assert_paths_agree(frames).status == "error"


@pytest.mark.parametrize("word", ["é", '"', "\n", "{"])
def test_it_carries_any_text_in_the_token_and_beside_it(word):
    chunks = [{"a": f"{word}{n}"} | e.delta(content=word) | {"z": f"{word}{n}"} for n in range(100)]
    assert carried(e.frames(*e.chat(*chunks))) >= 85


def test_a_string_inside_arguments_that_come_as_an_object_is_no_token():
    fragments = (e.call(0, {"text": f"t{number}"}) for number in range(20))
    assert_paths_agree(e.frames(*e.chat(e.call(0, "", "f", "x"), *fragments)))
