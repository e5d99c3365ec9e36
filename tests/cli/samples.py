"""One turn, as a stream in each dialect."""

import pytest

from dialects.testing import turns

TEXT = "Low tide at six: 潮 🌊"
TURN = turns.Turn(["Low tide", " at six: ", "潮 🌊"], ["Hm"], [("tides", ['{"port":', '"Hull"}'])])
STREAMS = {dialect: turns.write(dialect, TURN) for dialect in turns.DIALECTS}
CHAT = STREAMS["chat"]

each_stream = pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
