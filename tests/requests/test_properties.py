"""What holds of every conversation, and of every JSON value."""

import random
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialects import translate_request
from fuzz import requests
from fuzz.conversations import CLIENTS, UPSTREAMS, spelled
from fuzz.request_rules import check_rules
from tests.requests.content import content_of
from tests.support import effort

texts = st.text(min_size=1, max_size=8).filter(lambda text: text == text.strip())
scalars = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text(max_size=4)
values = st.recursive(
    scalars, lambda each: st.lists(each) | st.dictionaries(texts, each), max_leaves=5
)
images = st.binary(min_size=1, max_size=6).map(lambda data: b64encode(data).decode())


@st.composite
def conversations(draw, longest_id=0):
    """It starts and ends with the user. Each id starts with any text."""
    turns = [("user", draw(texts), draw(st.lists(images, max_size=2)))]
    for turn in range(draw(st.integers(0, 3))):
        inputs = draw(st.lists(st.dictionaries(texts, values, max_size=2), max_size=3))
        calls = [
            (f"{draw(st.text(max_size=longest_id))}c{turn}{n}", "look", each)
            for n, each in enumerate(inputs)
        ]
        turns.append(("assistant", draw(texts), calls))
        results = [(call, draw(texts)) for call in calls]
        turns.append(("results", results) if calls else ("user", draw(texts), []))
    return turns


def there(body, client, upstream):
    return translate_request(body, client, to=upstream, model="m").body


@given(conversations(), st.permutations(CLIENTS))
def test_there_and_back_keeps_the_conversation(turns, order):
    client, other, judge, _ = order
    body = spelled(client, turns)
    back = there(there(body, client, other), other, client)
    assert content_of(back) == content_of(body)
    # In a third dialect the two are spelled alike, so roles, order and ids can be compared too.
    key = {"responses": "input", "gemini": "contents"}.get(judge, "messages")
    assert there(back, client, judge)[key] == there(body, client, judge)[key]


@given(conversations(70), st.sampled_from(CLIENTS), st.sampled_from(UPSTREAMS))
def test_a_further_turn_only_adds_to_the_request(turns, client, upstream):
    key = {"responses": "input", "gemini": "contents"}.get(upstream, "messages")
    before = there(spelled(client, turns[:-2] or turns), client, upstream)
    after = there(spelled(client, turns), client, upstream)
    assert after | {key: after[key][: len(before[key])]} == before
    if client != upstream:
        check_rules(upstream, after)


@given(values)
def test_any_json_is_translated_or_refused(value):
    for body in (value, dict.fromkeys(("messages", "input", "contents"), value) | {"model": "m"}):
        requests.check_request(body)


@pytest.mark.parametrize("number", range(len(requests.seeds())))
def test_a_damaged_request_is_translated_or_refused(number):
    dice = random.Random(number)
    for _ in range(effort.size(quick=3, full=200)):
        requests.target(requests.seeds()[number] + b" " * dice.randrange(10_000))
