"""Run Claude Code or Codex for one turn, with a fresh home and a dummy key."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.e2e.install import CACHE, client

NOTE = "The password is swordfish."
"""What `note.txt` in the working directory says, for a tool call to find."""

_CLAUDE_SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
    # Otherwise it hides a broken stream by asking again, unstreamed.
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK",
)


@dataclass
class Outcome:
    exit_code: int
    answer: str
    log: str


def claude(url, prompt="hi", tools=""):
    def prepare(home):
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        variables |= {"CLAUDE_CONFIG_DIR": str(home), "CLAUDE_CODE_MAX_RETRIES": "0"}
        return variables | dict.fromkeys(_CLAUDE_SWITCHES, "1")

    options = ["--bare", "--no-session-persistence", "--strict-mcp-config", "--tools", tools]
    return _run([client("claude"), "-p", prompt, *options], prepare)


def codex(url, prompt="hi", idle_timeout=300, model="m", instructions=""):
    """A model that Codex knows gets its own prompt, unless `instructions` replace it."""

    def prepare(home):
        config = Path(__file__).with_name("codex.toml").read_text()
        config += f"stream_idle_timeout_ms = {round(idle_timeout * 1000)}\n"
        if instructions:
            (home / "prompt.md").write_text(instructions)
            config = f'model_instructions_file = "{home}/prompt.md"\n{config}'
        (home / "config.toml").write_text(config.replace("http://127.0.0.1:PORT", url))
        return {"CODEX_HOME": str(home), "MOCK_KEY": "dummy"}

    options = ["--strict-config", "--skip-git-repo-check", "--ephemeral", "-s", "read-only"]
    return _run([client("codex"), "exec", *options, "-m", model, prompt], prepare)


def _run(command, prepare):
    # Codex wants its home outside the system's temporary directory.
    with TemporaryDirectory(dir=CACHE) as home, TemporaryDirectory() as work:
        Path(work, "note.txt").write_text(NOTE)
        done = subprocess.run(
            command,
            cwd=work,
            env={"HOME": home, "PATH": os.defpath} | prepare(Path(home)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    return Outcome(done.returncode, done.stdout.strip(), done.stdout + done.stderr)
