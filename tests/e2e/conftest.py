import json
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.e2e.install import LLAMA_SERVER, MODEL, client
from tests.proxies.conftest import stall as stall
from tests.proxies.servers import wait_for_port


def pytest_report_header():
    for program in (client("claude"), client("codex"), LLAMA_SERVER):
        if program and program.exists():
            done = subprocess.run([program, "--version"], capture_output=True, text=True)
            yield f"{program.name}: {(done.stdout or done.stderr).splitlines()[0]}"


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    for _, interface in socket.if_nameindex():
        if interface != "lo":
            pytest.exit("run these tests with `make e2e`, which takes the network away", 2)


@contextmanager
def _llama_server(*options):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [LLAMA_SERVER, "-m", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--offline", "--no-ui", "-c", "2048", "--threads", "1", *options]
    with subprocess.Popen(command) as server:
        try:
            wait_for_port(port, server)
            url = f"http://127.0.0.1:{port}"
            while not _has_loaded(url):
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def _has_loaded(url):
    try:
        with urlopen(f"{url}/health", timeout=60) as response:
            return json.load(response)["status"] == "ok"
    except HTTPError:
        return False


@pytest.fixture(scope="session")
def llama():
    with _llama_server() as url:
        yield url


@pytest.fixture(scope="session")
def llama_for_agents():
    """An agent's own prompt and tools take thousands of tokens."""
    with _llama_server("-c", "8192") as url:
        yield url


@pytest.fixture(scope="session")
def llama_with_tools():
    with _llama_server("--chat-template-file", Path(__file__).with_name("tools.jinja")) as url:
        yield url
