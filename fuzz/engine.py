"""One target under atheris: `python -m fuzz.engine TARGET [libFuzzer's arguments]`."""

import random
import sys
from importlib import import_module
from pkgutil import walk_packages

import atheris

with atheris.instrument_imports(include=["sse", "dialects"]):
    import dialects

    # Most modules load on first use, and only those that load here guide the fuzzer.
    for module in walk_packages(dialects.__path__, "dialects."):
        if not module.name.startswith(("dialects.aio.", "dialects.cli.", "dialects.testing.")):
            import_module(module.name)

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
