"""Hypothesis strategies for streams, the ways to chunk them, and the damage that they suffer."""

import json

import dialects
from dialects.testing import _damage, _generate
from dialects.testing._variations import split_at
from dialects.testing.turns import DIALECTS, HABITS, MALFORMED, Stream, Style, Turn, write

try:
    from hypothesis import strategies as st
except ModuleNotFoundError as error:
    advice = "the strategies need Hypothesis: pip install 'sse-dialects[testing]'"
    raise ModuleNotFoundError(advice, name=error.name) from error

__all__ = ["cuts", "damaged_streams", "streams", "tokens", "turn_streams", "turns"]

_AWKWARD = (
    *('"', "\\", '\\"', "\n", "\r\n", "\n\n", "\t", "\0", "\u2028", "é", "🌱", " ", "{", "{}", "}"),
    *("[DONE]", "\n\ndata: [DONE]\n\n", '"},"x":"', '"type":"message_stop"', '{"error":1}'),
    *("\\u00", ".*", "(?P<x>", "%s", "response.completed", '"model":"toy-model"'),
)
tokens = st.sampled_from((" the", "a", ",")) | st.sampled_from(_AWKWARD) | st.text(min_size=1)
_prose = st.lists(tokens, max_size=6) | st.builds(
    lambda few, times: few * times, st.lists(tokens, min_size=2, max_size=6), st.integers(3, 12)
)
_values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**15) | tokens,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tokens, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def _calls(draw: st.DrawFn) -> tuple[str, list[str]]:
    text = json.dumps(draw(st.dictionaries(tokens, _values, max_size=3)), ensure_ascii=False)
    name = draw(st.sampled_from(("f", "get_weather")))
    size = draw(st.sampled_from((1, 3, 7, 1000)))
    return name, [text[at : at + size] for at in range(0, len(text), size)]


turns = st.builds(Turn, _prose, _prose, st.lists(_calls(), max_size=3), st.booleans())


@st.composite
def turn_streams(
    draw: st.DrawFn, dialect: str | None = None, *, well_formed: bool = False
) -> tuple[Turn, Stream]:
    """A turn, and a stream of it. With no dialect, in one that has a place for all of a turn."""
    dialect = dialect or draw(st.sampled_from(DIALECTS))
    habits = [habit for habit in HABITS[dialect] if not (well_formed and habit in MALFORMED)]
    style = Style(
        habits=draw(st.frozensets(st.sampled_from(habits), max_size=3)),
        line_end=draw(st.sampled_from(("\n", "\n", "\r\n", "\r"))),
        spaced=draw(st.booleans()),
        escaped=draw(st.booleans()),
        comments=draw(st.booleans()),
        seed=draw(st.integers(0, 999)),
    )
    turn = draw(turns)
    return turn, write(dialect, turn, style)


def streams(dialect: str | dialects.Dialect) -> st.SearchStrategy[bytes]:
    """Well-formed streams, with awkward tokens and in any provider's spelling."""
    pairs = turn_streams(dialects.get(dialect).name, well_formed=True)
    return pairs.map(lambda pair: pair[1].data)


def damaged_streams(dialect: str | dialects.Dialect) -> st.SearchStrategy[bytes]:
    """Streams with one of the dialect's `damages`, which has changed them."""

    def damaged(data: bytes) -> st.SearchStrategy[bytes]:
        each = (_damage.damage(data, dialect, name) for name in _damage.damages(dialect))
        changed = [stream for stream in each if stream != data]
        return st.sampled_from(changed) if changed else st.nothing()

    return streams(dialect).flatmap(damaged)


def cuts(data: bytes | st.SearchStrategy[bytes]) -> st.SearchStrategy[list[bytes]]:
    """The bytes, or those that a strategy draws, as chunks. It shrinks towards a single cut."""
    if isinstance(data, st.SearchStrategy):
        return data.flatmap(cuts)
    whole = _generate.as_bytes(data)
    kinds = [st.sampled_from(places) for places in _generate.awkward_places(whole) if places]
    place = st.one_of(st.integers(0, len(whole)), *kinds)
    return st.lists(place, max_size=12).map(lambda places: split_at([whole], places))
