"""The JavaScript clients read an edited stream, in upstream's own dialect."""

import pytest

from dialects.testing import generate
from dialects.testing.turns import ALL_DIALECTS
from fuzz.editing import EDITORS, frames_of
from tests.js.judge import assert_read_rightly
from tests.support.relaying import relayed


@pytest.mark.parametrize("editors", EDITORS)
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_edited(read, dialect, editors):
    for seed in range(3):
        frames = frames_of(dialect, generate(dialect, seed=seed))
        assert_read_rightly(read, dialect, relayed(frames, dialect, edit=EDITORS[editors]()).data)
