"""Streams share no state that threads could spoil. The free-threaded build is the real test."""

import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dialects
from dialects import testing
from dialects.testing.turns import ALL_DIALECTS

MODES = [{}, {"repair": True}, {"to": "chat"}, {"to": "bedrock"}]


def both_ends(dialect, chunks, mode):
    """The proxy's result, and the text that its client reads."""
    relay = dialects.Relay(dialect, **mode)
    sent = [*map(relay.feed, chunks)]
    return relay.close(), dialects.assemble([*sent, relay.release()]).text


def test_streams_in_parallel_threads_give_what_each_gives_alone():
    jobs = [
        (dialect, testing.cuts(testing.generate(dialect, seed=seed), seed=seed), mode)
        for seed, mode in enumerate(MODES)
        for dialect in ALL_DIALECTS
    ]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda job: both_ends(*job), jobs * 4))
    assert together == [both_ends(*job) for job in jobs] * 4


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this build has a GIL")
def test_no_import_turns_the_gil_back_on():
    script = "import sys, dialects.aio, dialects.cli, dialects.edit; print(sys._is_gil_enabled())"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert said.strip() == b"False"
