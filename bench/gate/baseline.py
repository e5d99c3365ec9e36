"""The baseline is the commit that last changed `accepted.txt`.

A hash written in a file would be lost in a rebase or a squash, whereas this pin moves with its
commit. The baseline's source is counted afresh in every run, since stored counts would hold for one
interpreter, one set of dependencies and one CPU.
"""

from hashlib import sha256
from pathlib import Path

from bench.commits import PACKAGES, UNSHALLOW, NoHistory, git

PIN = "bench/gate/accepted.txt"
ACCEPT = "make bench-check ARGS=--accept"


def find(root: Path) -> str:
    """The baseline's hash."""
    log = git(root, "log", "-1", "--no-show-signature", "--format=%H %P", "--", PIN)
    if not log:
        raise NoHistory(f"No commit has {PIN}. Run `{ACCEPT}`, and commit it.")
    commit, *parents = log.decode().split()
    # The oldest commit of a shallow clone seems to add every file, so it would be its own baseline.
    if not parents and git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        raise NoHistory(f"This clone is shallow, and does not reach the baseline. {UNSHALLOW}")
    return commit


def accept(root: Path) -> bool:
    """Put the source's digest in the pin. False if it was there already."""
    digest = sha256()
    for path in sources(root):
        digest.update(path.as_posix().encode() + b"\0" + (root / path).read_bytes())
    text = (
        "The commit that last changed this file is the regression gate's baseline.\n"
        f"`{ACCEPT}` changes it, by writing a digest of the source:\n{digest.hexdigest()}\n"
    )
    pin = root / PIN
    if pin.exists() and pin.read_text("utf-8") == text:
        return False
    pin.write_text(text, "utf-8")
    return True


def sources(root: Path) -> list[Path]:
    found = (path for package in PACKAGES for path in (root / package).rglob("*.py"))
    return sorted(path.relative_to(root) for path in found)
