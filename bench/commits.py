"""The library as it stood at another commit, read from git."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
PACKAGES = ("sse", "dialects")
UNSHALLOW = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


class NoHistory(Exception):
    """Git cannot give the commit. The message says why, and what to do."""


def git(root: Path, *arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise NoHistory("Reading another commit needs git, which is not installed.") from None
    except subprocess.CalledProcessError as error:
        raise NoHistory(f"git says: {error.stderr.decode(errors='replace').strip()}") from None


def extract(root: Path, commit: str, directory: Path) -> None:
    try:
        archive = git(root, "archive", "--format=zip", "--end-of-options", commit, *PACKAGES)
    except NoHistory:
        if git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
            raise NoHistory(f"This clone is shallow, and lacks {commit}. {UNSHALLOW}") from None
        raise
    with ZipFile(BytesIO(archive)) as packed:
        packed.extractall(directory)


class Copy:
    """A second copy of the library in this process, so that the two can take turns in a race."""

    def __init__(self, directory: Path) -> None:
        self._directory = str(directory)
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def imported(self) -> Iterator[None]:
        """Within this, importing the library or its readers gives the copy's."""
        own = _take_modules()
        sys.modules.update(self._modules)
        sys.path.insert(0, self._directory)
        try:
            yield
        finally:
            sys.path.remove(self._directory)
            self._modules = _take_modules()
            sys.modules.update(own)


def _take_modules() -> dict[str, ModuleType]:
    return {
        name: sys.modules.pop(name)
        for name in list(sys.modules)
        if name.partition(".")[0] in PACKAGES or name == "bench.readers.ours"
    }
