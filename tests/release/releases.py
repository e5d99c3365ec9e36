"""A release's code, read from git and run beside today's."""

import os
import pickle
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from bench import commits

RELEASE = "42b734d"
EVERY_RELEASE = ("250f231", RELEASE)
CACHE = commits.ROOT / ".cache" / "release"


class Release:
    def __init__(self, commit, folder):
        commits.extract(commits.ROOT, commit, folder)
        self.commit, self._folder, self._copy = commit, folder, commits.Copy(folder)

    @contextmanager
    def library(self):
        """Its `dialects` package. It imports modules on first use, so use it only within this."""
        with self._copy.imported():
            library = import_module("dialects")
            assert Path(library.__file__).is_relative_to(self._folder)
            yield library

    def cached(self, make, *depends_on):
        """`make(library)`, which must be plain data. It runs again if any of these bytes change."""
        key = sha256(b"".join(sha256(part).digest() for part in depends_on)).hexdigest()
        path = CACHE / f"{self.commit}-{key[:32]}.pickle"
        if not path.exists():
            with self.library() as library:
                made = make(library)
            CACHE.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")  # a parallel run must not read half a file
            draft.write_bytes(pickle.dumps(made))
            draft.replace(path)
        return pickle.loads(path.read_bytes())
