"""Count the instructions that one version of the source spends on each workload."""

import compileall
import marshal
import os
import re
import subprocess
import sys
from pathlib import Path

from bench.commits import ROOT
from bench.gate.workloads import Workload

_TIMEOUT = 3600  # seconds; only a hang takes so long


class CountFailed(Exception):
    pass


def count(tree: Path, workloads: list[Workload]) -> dict[str, int]:
    jobs = [(each.ours.function, each.inputs(0), each.inputs(1)) for each in workloads]
    compileall.compile_dir(tree, quiet=2)  # under valgrind this would take most of the time
    process = _run(tree, marshal.dumps(jobs))
    dumps = sorted(tree.glob("counts.*"), key=lambda path: int(path.suffix[1:]))
    if process.returncode:
        raise CountFailed(
            f"The {tree.name} source failed. If it lacks what a workload calls, accept a new "
            f"baseline.\n{process.stderr.decode(errors='replace')}"
        )
    if len(dumps) != 2 * len(workloads):
        raise CountFailed(f"Callgrind saw {len(dumps)} of {2 * len(workloads)} marks.")
    # The other dumps are of the imports and the warm-ups.
    return {each.name: _total(dump) for each, dump in zip(workloads, dumps[1::2], strict=True)}


def _run(tree: Path, jobs: bytes) -> subprocess.CompletedProcess[bytes]:
    valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file=counts"]
    return subprocess.run(
        [*valgrind, "--dump-before=getppid", sys.executable, "-m", "bench.gate.counted"],
        input=jobs,
        cwd=tree,
        env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": f"{tree}{os.pathsep}{ROOT}"},
        capture_output=True,
        timeout=_TIMEOUT,
    )


def _total(dump: Path) -> int:
    [total] = re.findall(rb"^totals: (\d+)$", dump.read_bytes(), re.MULTILINE)
    return int(total)
