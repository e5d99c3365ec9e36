"""Run the targets, each in a process of its own, and keep what they find.

A failing input is shrunk and saved in `fuzz/found/`, where `make test` replays it.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.invariants import TARGETS
from fuzz.seeds import FOUND, seeds
from fuzz.shrink import shrink

_DICTIONARY = Path(__file__).with_name("words.dict")
_LIMITS = ("-max_len=8192", "-timeout=20", "-rss_limit_mb=2048")


def main() -> int:
    parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {', '.join(TARGETS)}")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=int, help="for each target, from a random seed")
    length.add_argument("--runs", type=int, help="for each target, from a fixed seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    if options.runs is None:
        flags = [f"-max_total_time={options.seconds}"]
    else:
        flags = [f"-runs={options.runs}", "-seed=1", "-reload=0"]
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda name: _run(name, flags), options.targets or TARGETS))
    return 0 if all(passed) else 1


def _run(name: str, flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        corpus, failing = Path(scratch, "corpus"), Path(scratch, "failing")
        corpus.mkdir()
        for number, seed in enumerate(seeds(name)):
            (corpus / f"{number:04}").write_bytes(seed)
        command = [sys.executable, "-m", "fuzz.engine", name, str(corpus), *flags, *_LIMITS]
        command += [f"-dict={_DICTIONARY}", f"-exact_artifact_path={failing}"]
        environment = os.environ | {"PYTHONHASHSEED": "0"}
        run = subprocess.run(command, capture_output=True, env=environment)
        log = (run.stderr + run.stdout).decode("utf-8", "replace")
        if run.returncode == 0 and (summary := re.search(r"Done (\d+ runs in \d+) second", log)):
            print(f"{name}: nothing found, {summary[1]} s", flush=True)
            return True
        print(f"{name}: FAILED\n{log[-3000:]}", flush=True)
        if failing.exists():
            data = failing.read_bytes()
            if "Uncaught Python exception" in log:  # a hang would hang the shrinker too
                data = shrink(TARGETS[name], data)
            path = FOUND / f"{name}-{hashlib.sha1(data).hexdigest()[:8]}"
            path.write_bytes(data)
            print(f"{name}: the input is saved as {path}", flush=True)
        return False


if __name__ == "__main__":
    sys.exit(main())
