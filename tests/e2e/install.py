"""Fetch the real programs and the model into .cache/e2e, once. Delete it to upgrade them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache" / "e2e"
LLAMA_SERVER = CACHE / "llama" / "bin" / "llama-server"
LITELLM = CACHE / "litellm" / "bin" / "litellm"
MODEL = CACHE / "smollm2.gguf"

_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
}


def client(name):
    """The native program, in the platform's package beside the one that was asked for."""
    return min((CACHE / "clients" / "node_modules").glob(_PROGRAMS[name]), default=None)


def install():
    CACHE.mkdir(parents=True, exist_ok=True)
    if not LLAMA_SERVER.exists():
        create = ["create", "-y", "-q", "-p", CACHE / "llama", "-c", "conda-forge"]
        _run("micromamba", *create, "llama.cpp=*=cpu*", CONDA_OVERRIDE_CUDA="")
    if not all(map(client, _PROGRAMS)):
        options = ["--ignore-scripts", "--no-package-lock", "--prefix", CACHE / "clients"]
        _run("npm", "install", *options, "@anthropic-ai/claude-code", "@openai/codex")
    if not LITELLM.exists():  # in an environment of its own, because it pins the SDKs
        _run(sys.executable, "-m", "venv", CACHE / "litellm")
        _run(LITELLM.with_name("pip"), "install", "-q", "litellm[proxy]")
    if not MODEL.exists():
        from tests.e2e.to_gguf import convert

        unfinished = MODEL.with_suffix(".part")
        convert(unfinished, CACHE / "downloads")
        unfinished.rename(MODEL)


def require(program):
    return shutil.which(program) or sys.exit(f"the end-to-end tests need {program} on the PATH")


def _run(program, *arguments, **variables):
    subprocess.run([require(program), *arguments], env=os.environ | variables, check=True)
