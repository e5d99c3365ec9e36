"""The fuzz targets hold on their seeds, and on every input that once broke one."""

import pytest

from fuzz.invariants import TARGETS
from fuzz.seeds import FOUND, seeds
from tests.support import effort


@pytest.mark.parametrize("name", TARGETS)
def test_seeds(name):
    inputs = seeds(name)
    assert len(inputs) > 10
    for data in effort.size(quick=inputs[:: len(inputs) // 10], full=inputs):
        TARGETS[name](data)


@pytest.mark.parametrize("path", sorted(FOUND.iterdir()), ids=lambda path: path.name)
def test_a_finding_breaks_no_target(path):
    for target in TARGETS.values():
        target(path.read_bytes())
