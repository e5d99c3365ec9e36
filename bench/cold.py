"""The first stream of a new process, before any cache or specialised bytecode has warmed up."""

import marshal
import pickle
import subprocess
import sys
from pathlib import Path

from bench.contenders import Contender
from bench.figure import Lap
from bench.stream import Stream

# Until the clock stops, this imports nothing that a reader might need too.
_PROGRAM = """
import marshal, sys, time
module, function, chunks, dialect = marshal.load(sys.stdin.buffer)
start = time.process_time_ns()
read = getattr(__import__(module, fromlist=[function]), function)
imported = time.process_time_ns()
for _ in read(chunks, dialect):
    pass
end = time.process_time_ns()

import pickle
check, stream = pickle.load(sys.stdin.buffer)
check(stream, list(read(chunks, dialect)))
print(end - imported, end - start)
"""


def first_stream(contender: Contender, stream: Stream) -> tuple[Lap, Lap]:
    """Its time without the imports, and with them."""
    job = (f"bench.readers.{contender.module}", contender.function, stream.frames, stream.dialect)
    output = subprocess.check_output(
        [sys.executable, "-c", _PROGRAM],
        input=marshal.dumps(job) + pickle.dumps((contender.check, stream)),
        cwd=Path(__file__).parent.parent,
        timeout=120,
    )
    alone, imported = (
        Lap(stream.provider, stream.events, stream.size, int(ns)) for ns in output.split()
    )
    return alone, imported
