"""The baseline is the source of `sse` and `dialects` as last accepted, in a zip file.

It is counted afresh in every run. Stored counts would hold for one interpreter, one set of
dependencies and one CPU, and a commit may be missing from a shallow or squashed history.
"""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

ROOT = Path(__file__).parents[2]
BASELINE = Path(__file__).with_name("baseline.zip")

_PACKAGES = ("sse", "dialects")


def pack(root: Path, archive: Path) -> None:
    """With no dates in it, so that the same source gives the same file."""
    sources = sorted(path for package in _PACKAGES for path in (root / package).rglob("*.py"))
    with ZipFile(archive, "w") as packed:
        for path in sources:
            entry = ZipInfo(path.relative_to(root).as_posix())
            packed.writestr(entry, path.read_bytes(), ZIP_DEFLATED)


def unpack(archive: Path, directory: Path) -> None:
    with ZipFile(archive) as packed:
        packed.extractall(directory)
