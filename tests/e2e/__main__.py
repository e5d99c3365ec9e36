"""Install the real programs, then test with them where only loopback exists. Linux only.

Arguments go to pytest.
"""

import os
import subprocess
import sys
import tempfile

from tests.e2e.install import ROOT, install, require


def main():
    # Without root, a network namespace needs a user namespace around it.
    unshare = [require("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', require("ip")]
    install()
    with tempfile.TemporaryDirectory() as home:
        bare = ["env", "-i", f"HOME={home}", f"PATH={os.defpath}", "LANG=C.UTF-8"]
        pytest = [sys.executable, "-m", "pytest", "-v", "tests/e2e", *sys.argv[1:]]
        return subprocess.run([*unshare, *loopback, *bare, *pytest], cwd=ROOT).returncode


sys.exit(main())
