"""Read a body with a JavaScript client. One Node process serves all the tests."""

import json
import shutil
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent

# By dialect: the vendor's own package from npm, and the provider for it in Vercel's AI SDK.
CLIENTS = {
    **dict.fromkeys(
        ("chat", "responses", "anthropic", "gemini", "completions"), ("node", "ai-sdk")
    ),
    **dict.fromkeys(("bedrock", "bedrock-invoke"), ("ai-sdk",)),
}


@dataclass
class Reading:
    text: str
    """A refusal included, since the AI SDK gives one as text."""
    reasoning: str | None
    """`None` where the client does not gather it."""
    calls: list[list]  # id, name and the arguments' text
    errors: list[dict]  # what was thrown, and the AI SDK's error parts
    finish: str | None = None  # in the client's own words
    output_tokens: int | None = None


def what_is_missing():
    if not shutil.which("node"):
        return "the JavaScript clients need Node on the PATH"
    version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout.strip()
    if int(version.removeprefix("v").partition(".")[0]) < 20:
        return f"the JavaScript clients need Node 20 or later, not {version}"
    # Node looks for packages in every folder above a script.
    folders = [folder / "node_modules" for folder in (HERE, *HERE.parents)]
    for package in json.loads((HERE / "package.json").read_bytes())["dependencies"]:
        if not any((folder / package).is_dir() for folder in folders):
            return f"{package} is not installed: run `npm ci --prefix tests/js`"
    return None


@contextmanager
def running():
    """Gives `read(client, dialect, body)`, where `body` is bytes or a list of chunks."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", HERE / "main.js"], **pipes) as node:

        def answer():
            line = node.stdout.readline()
            assert line, "Node has stopped: see what it printed"
            return json.loads(line)

        def read(client, dialect, body):
            chunks = [body] if type(body) is bytes else body
            encoded = [b64encode(chunk).decode() for chunk in chunks if chunk]
            question = {"client": client, "dialect": dialect, "chunks": encoded}
            node.stdin.write(json.dumps(question).encode() + b"\n")
            node.stdin.flush()
            return Reading(**answer())

        assert answer() == "ready"
        yield read
