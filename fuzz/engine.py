"""One target under atheris: `python -m fuzz.engine TARGET [libFuzzer's arguments]`."""

import random
import sys
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sse", "dialects"]):
    import dialects

    # The code for requests loads on first use, which has to be here.
    for module in sorted(Path(dialects.__file__).parent.glob("*/_request_*.py")):
        import_module(f"dialects.{module.parent.name}.{module.stem}")
    import_module("dialects._request")

from fuzz.invariants import TARGETS
from fuzz.mutate import mutate
from fuzz.seeds import seeds


def main(name: str) -> None:
    donors = seeds(name)
    share_of_bytewise = 0.8 if name.endswith(("framing", "requests")) else 0.2

    def mutator(data: bytes, max_size: int, seed: int) -> bytes:
        rng = random.Random(seed)
        if rng.random() < share_of_bytewise:
            return atheris.Mutate(data, max_size)
        return mutate(data, rng, donors)[:max_size]

    atheris.Setup(sys.argv, lambda data: TARGETS[name](data), custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv.pop(1))
