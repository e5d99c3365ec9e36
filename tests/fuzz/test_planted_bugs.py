"""The invariants can fail: each of these bugs, planted in the product, is caught."""

from dataclasses import replace
from itertools import chain

import pytest

from dialects._base.faults import Faults
from dialects._base.state import State
from dialects._base.steps import Block, Piece
from dialects._output.reading import Reading
from dialects._output.repair import Repair
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import damage
from fuzz.outputs import check_repair, check_translation

TURN = Turn(["ab", "cd"], ["ef"], [("f", ['{"a"', ":1}"]), ("g", ['{"b":2}'])])


def block_of(step):
    return getattr(step, "block", None) or Block("answer")


def reversed_in(kind):
    def bug(step):
        is_hit = type(step) is Piece and step.block.kind == kind
        return [replace(step, text=step.text[::-1]) if is_hit else step]

    return bug


BUGS = {
    "reversed text": reversed_in("text"),
    "reversed reasoning": reversed_in("reasoning"),
    "a lost call": lambda step: [] if getattr(block_of(step), "number", 0) == 1 else [step],
    "lost arguments": lambda step: (
        [] if type(step) is Piece and step.block.kind == "call" else [step]
    ),
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.parametrize("dialect", [name for name in ALL_DIALECTS if name != "completions"])
def test_in_a_translation(dialect, bug, monkeypatch):
    """The deltas are as wrong as the translation, so only the `Result` can show it."""
    frames, target = write(dialect, TURN).frames, "responses" if dialect == "chat" else "chat"
    check_translation(dialect, frames, target)
    take = Reading.take
    monkeypatch.setattr(Reading, "take", lambda self: [*chain(*map(BUGS[bug], take(self)))])
    with pytest.raises(AssertionError, match="is none of"):
        check_translation(dialect, frames, target)


@pytest.mark.parametrize(
    "bug",
    [lambda sent: sent.replace(b'"ab"', b'"ba"'), lambda sent: sent * (b'"index":1' not in sent)],
    ids=["reversed text", "a lost call"],
)
def test_in_a_repair(bug, monkeypatch):
    frames = write("chat", TURN).frames[:-1]  # with a fault, or the bytes alone would show it
    check_repair("chat", frames)
    edited = Repair.edited
    monkeypatch.setattr(Repair, "edited", lambda *arguments: bug(edited(*arguments)))
    with pytest.raises(AssertionError, match="says something else"):
        check_repair("chat", frames)


@pytest.mark.parametrize("dialect", ["chat", "anthropic", "bedrock"])
def test_a_broken_call_that_is_not_flagged(dialect, monkeypatch):
    frames = write(dialect, TURN).frames
    last_piece = next(n for n, frame in enumerate(frames) if b':1}"' in frame)
    damaged = damage.dropped(frames, last_piece, last_piece + 1)
    damage.check_damage(dialect, frames, damaged)
    monkeypatch.setattr(Faults, "add", lambda *arguments, **options: None)
    with pytest.raises(AssertionError, match="without"):
        damage.check_damage(dialect, frames, damaged)


def test_a_blend_that_passes_as_complete(monkeypatch):
    frames = write("chat", Turn(["a", "b", "c"])).frames
    damaged = damage.retried("chat", frames, 3)
    damage.check_damage("chat", frames, damaged)
    monkeypatch.setattr(State, "fail_as_blended", lambda self: None)
    with pytest.raises(AssertionError, match="retried"):
        damage.check_damage("chat", frames, damaged)
