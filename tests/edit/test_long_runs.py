"""A long run of look-alike events stays within the output's limit, whatever editors make of it."""

import pytest

import dialects
from dialects.edit import Editor, Redact, ThinkTags
from dialects.testing.turns import ALL_DIALECTS, Turn, write

TOKENS = ["ab "] * 12_000  # their frames take over the MiB that any output may have


def edited(dialect, turn, editor):
    relay = dialects.Relay(dialect, edit=[editor])
    sent = b"".join(map(relay.feed, write(dialect, turn).frames))
    relay.close()
    return dialects.assemble(sent + relay.release(), dialect)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_text_of_which_every_token_changes(dialect):
    assert edited(dialect, Turn(TOKENS), Redact("a", "x")).text == "xb " * len(TOKENS)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "gemini", "bedrock"])
def test_text_that_becomes_reasoning(dialect):
    assert edited(dialect, Turn(TOKENS), ThinkTags(opened=True)).reasoning == "".join(TOKENS)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "bedrock"])
def test_a_calls_arguments(dialect):
    turn = Turn([], [], [("save", ['{"text":"', *TOKENS, '"}'])])
    assert edited(dialect, turn, Editor()).tool_calls[0].input == {"text": "".join(TOKENS)}
