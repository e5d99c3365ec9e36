"""Fail if a hot path takes over 10% more instructions than it does in the accepted baseline."""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.gate import callgrind, verdict
from bench.gate.baseline import BASELINE, ROOT, pack
from bench.gate.verdict import Change
from bench.gate.workloads import Workload, hot_paths


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gate", description=__doc__)
    parser.add_argument(
        "--accept", action="store_true", help="make the source as it now stands the baseline"
    )
    options = parser.parse_args()

    workloads = hot_paths()
    for workload in workloads:
        workload.verify()
    if options.accept:
        pack(ROOT, BASELINE)
        print(f"Wrote {BASELINE.relative_to(ROOT)}. Commit it, and say why in the message.")
        return 0
    if not shutil.which("valgrind"):
        sys.exit("The gate counts instructions with valgrind, which is not installed.")
    try:
        changes = _measure(workloads)
    except callgrind.CountFailed as error:
        sys.exit(f"Could not count instructions: {error}")
    print(verdict.table(changes), verdict.conclusion(changes), sep="\n\n")
    return 0 if verdict.passes(changes) else 1


def _measure(workloads: list[Workload]) -> list[Change]:
    with TemporaryDirectory() as directory, ThreadPoolExecutor() as pool:
        # Both versions take the same road, so that nothing differs but their source.
        current = Path(directory, "current.zip")
        pack(ROOT, current)
        before, after = pool.map(partial(callgrind.count, workloads=workloads), (BASELINE, current))
    return [Change(w.name, w.events, before[w.name], after[w.name]) for w in workloads]


if __name__ == "__main__":
    sys.exit(main())
