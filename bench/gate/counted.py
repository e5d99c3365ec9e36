"""The program that runs under callgrind, in the directory of the source to be counted."""

import gc
import marshal
import os
import sys
from collections import deque

import dialects
import sse
from bench.readers import ours

# Callgrind writes its count at each call of this C function, which nothing else here uses.
# Its own way to mark a stretch is a C macro, which would need a compiler.
mark = os.getppid


def main() -> None:
    for package in (sse, dialects):
        if os.path.dirname(package.__path__[0]) != os.getcwd():
            sys.exit(f"imported the wrong copy: {package.__file__}")
    for function, warm_up, inputs in marshal.loads(sys.stdin.buffer.read()):
        read = getattr(ours, function)
        for arguments in warm_up:
            deque(read(*arguments), maxlen=0)
        # Otherwise one workload could pay for collecting another's garbage.
        gc.collect()
        gc.freeze()
        mark()
        for arguments in inputs:
            deque(read(*arguments), maxlen=0)
        mark()


if __name__ == "__main__":
    main()
