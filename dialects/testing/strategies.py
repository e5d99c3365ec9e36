# mypy: ignore-errors
"""Hypothesis strategies for a model's turns, and for the ways that providers write them."""

import json

from hypothesis import strategies as st

from dialects.testing.turns import DIALECTS, HABITS, MALFORMED, Style, Turn, write

_AWKWARD = (
    *('"', "\\", '\\"', "\n", "\r\n", "\n\n", "\t", "\0", "\u2028", "é", "🌱", " ", "{", "{}", "}"),
    *(
        "[DONE]",
        "\n\ndata: [DONE]\n\n",
        '"},"x":"',
        '"type":"message_stop"',
        '{"error":1}',
        "\\u00",
    ),
    *(".*", "(?P<x>", "%s", "response.completed", '"model":"toy-model"'),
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
def _calls(draw):
    text = json.dumps(draw(st.dictionaries(tokens, _values, max_size=3)), ensure_ascii=False)
    name = draw(st.sampled_from(("f", "get_weather")))
    size = draw(st.sampled_from((1, 3, 7, 1000)))
    return name, [text[at : at + size] for at in range(0, len(text), size)]


turns = st.builds(Turn, _prose, _prose, st.lists(_calls(), max_size=3), st.booleans())


@st.composite
def turn_streams(draw, dialect=None, *, well_formed=False):
    """A turn, and a stream of it."""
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
