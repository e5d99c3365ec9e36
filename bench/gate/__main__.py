"""Fail if a workload takes more instructions than it does at the baseline commit."""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import commits
from bench.commits import ROOT
from bench.gate import baseline, callgrind, verdict
from bench.gate.verdict import Change
from bench.gate.workloads import Workload, guarded
from bench.rows import is_named


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gate", description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="count the workloads with one of these in the name"
    )
    parser.add_argument("--commit", help="compare with this commit instead")
    parser.add_argument(
        "--accept", action="store_true", help="make the next commit the baseline, for all workloads"
    )
    options = parser.parse_args()

    if options.accept:
        return _accept()
    workloads = [each for each in guarded() if is_named(each.name, options.words)]
    if not workloads:
        parser.error("no such workload among:\n" + "\n".join(each.name for each in guarded()))
    if not shutil.which("valgrind"):
        sys.exit("The gate counts instructions with valgrind, which is not installed.")
    try:
        commit = options.commit or baseline.find(ROOT)
        changes = _measure(commit, workloads)
    except (commits.NoHistory, callgrind.CountFailed) as error:
        sys.exit(f"The gate could not run. {error}")
    print(f"Baseline: {commit}", verdict.table(changes), verdict.conclusion(changes), sep="\n\n")
    return 0 if verdict.passes(changes) else 1


def _accept() -> int:
    for workload in guarded():
        workload.verify()
    if baseline.accept(ROOT):
        print(f"Wrote {baseline.PIN}. The baseline moves when you commit it: say why there.")
    else:
        print(f"{baseline.PIN} already accepts this source.")
    return 0


def _measure(commit: str, workloads: list[Workload]) -> list[Change]:
    with TemporaryDirectory() as directory, ThreadPoolExecutor() as pool:
        # Both lie in folders with names of one length, so that nothing differs but their source.
        old, new = (Path(directory, name).resolve() for name in ("old", "new"))
        commits.extract(ROOT, commit, old)
        for path in baseline.sources(ROOT):
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / path, new / path)
        for workload in workloads:
            workload.verify()
        before, after = pool.map(partial(callgrind.count, workloads=workloads), (old, new))
    return [Change(w.name, w.events, before[w.name], after[w.name]) for w in workloads]


if __name__ == "__main__":
    sys.exit(main())
