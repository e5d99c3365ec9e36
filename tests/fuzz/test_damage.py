"""Every drop, repeat and retry of a generated stream is right, flagged or failed."""

import random

import pytest

from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import damage
from fuzz.outputs import check_repair, check_translation
from tests.support import effort

TURN = Turn(["a", " b", "c"], ["r", "s"], [("f", ['{"a"', ":1}"]), ("g", ["{}"])])


def every_damage(dialect, frames):
    for start in range(len(frames)):
        yield damage.retried(dialect, frames, start)
        for stop in {min(start + length, len(frames)) for length in (1, 2, 4)}:
            yield damage.dropped(frames, start, stop)
            yield damage.repeated(frames, start, stop)


@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_in_assembly_repair_and_translation(dialect):
    frames, dice = write(dialect, TURN).frames, random.Random(0)
    targets = [name for name in ALL_DIALECTS if name != dialect]
    step = effort.size(quick=11, full=1)
    for damaged in list(every_damage(dialect, frames))[::step]:
        damage.check_damage(dialect, frames, damaged)
        check_repair(dialect, damaged.frames)
        check_translation(dialect, damaged.frames, dice.choice(targets))
