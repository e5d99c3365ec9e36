"""`sse probe` on the example proxies, and on LiteLLM's with the vendors' SDKs as the referee."""

import json
import os
import re
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import pytest

from dialects.cli._caller import _request
from dialects.testing._editing import ERROR_MESSAGE
from tests.e2e.install import LITELLM
from tests.proxies.servers import running, wait_for_port
from tests.support import sdks
from tests.testing.network import ROUTES, probed, served, spare_port

KEY = "sk-dummy-0123456789abcdef0123456789abcdef"
HEADERS = {"authorization": f"Bearer {KEY}", "x-api-key": KEY, "content-type": "application/json"}
# For each of upstream's dialects, LiteLLM's provider and the base of its routes.
PROVIDERS = {
    "chat": ("hosted_vllm", "/v1"),
    "responses": ("openai", "/v1"),
    "anthropic": ("anthropic", ""),
    "gemini": ("gemini", "/v1beta"),
}


@pytest.mark.parametrize("dialect", ROUTES)
@pytest.mark.parametrize(
    ("name", "repair"),
    [("aiohttp", False), ("aiohttp", True), ("starlette", False), ("sync", False)],
)
def test_an_example_proxy_passes(name, repair, dialect):
    port = spare_port()
    with running(name, f"http://127.0.0.1:{port}", repair=repair) as proxy:
        outcome = probed(proxy.url + ROUTES[dialect], port)
    assert outcome.status == 0, outcome.out.decode() + outcome.err


def test_the_buffering_example_loses_only_what_it_holds_back_on_purpose():
    port = spare_port()
    with running("buffering", f"http://127.0.0.1:{port}") as proxy:
        findings = probed(proxy.url + ROUTES["chat"], port, "--json").json["findings"]
    held = [finding["scenario"] for finding in findings if "held one back" in finding["message"]]
    others = [finding["message"] for finding in findings if finding["scenario"] not in held]
    assert held == ["buffering", "buffering-split"]
    assert all("lost the text that had come" in message for message in others)


@pytest.fixture(scope="module")
def litellm(tmp_path_factory):
    """Its port, and that of its upstream. Each model is named for upstream's dialect."""
    port, upstream_port = spare_port(), spare_port()
    models = [
        {
            "model_name": dialect,
            "litellm_params": {
                "model": f"{provider}/toy-model",
                "api_base": f"http://127.0.0.1:{upstream_port}{base}",
                "api_key": "none",
            },
        }
        for dialect, (provider, base) in PROVIDERS.items()
    ]
    settings = {
        "model_list": models,
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": KEY},
    }
    folder = tmp_path_factory.mktemp("litellm")
    (folder / "config.yaml").write_text(json.dumps(settings))
    command = [LITELLM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=offline, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for_port(port, server, patience=600)  # its imports take minutes on a busy machine
            yield port, upstream_port
        finally:
            server.kill()


def seen_by_the_sdk(port, dialect, model, scenario):
    """What the SDK's user has in the end, in terms that are the same in every dialect."""
    request = _request(dialect, model, scenario, 2 if scenario == "two-choices" else 1)
    chunks = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", ROUTES[dialect], json.dumps(request), HEADERS)
        with connection.getresponse() as response, suppress(HTTPException):
            for chunk in iter(response.read1, b""):
                chunks.append(chunk)
    if "error" in scenario:
        return {"message": ERROR_MESSAGE.encode() in b"".join(chunks)}
    try:
        reading = sdks.read(dialect, chunks)
    except Exception:  # whatever it raises, its user knows that there is no answer
        return {"finished": False}
    if reading.finish_reason is None:
        return {"finished": False}
    choices, text = (reading.response or {}).get("choices", []), json.dumps(reading.response)
    return {
        "finished": reading.finish_reason,
        "prose": (reading.text, reading.reasoning, reading.refusal),
        "has a role": all(choice["message"].get("role") for choice in choices),
        "other choices": [(c["message"]["content"], c["finish_reason"]) for c in choices[1:]],
        "calls": [(name, input) for _, name, input in reading.calls],
        "usage": [
            reading.usage.get(f"{kind}_tokens") for kind in ("input", "output", "cache_read")
        ],
        "stops on calls": bool(reading.calls and re.search(r'_reason": "(stop|end_turn)"', text)),
        "signed": set(re.findall(r'"(\w+)": "c2ln', text)),  # how each of our signatures opens
    }


@pytest.mark.parametrize(
    ("upstream", "client"),
    [
        *[("chat", "chat"), ("responses", "responses"), ("anthropic", "anthropic")],
        *[("anthropic", "chat"), ("gemini", "chat"), ("chat", "anthropic")],
    ],
)
def test_litellm_fails_just_the_scenarios_in_which_the_sdk_is_worse_off(litellm, upstream, client):
    port, upstream_port = litellm
    headers = [word for pair in HEADERS.items() for word in ("--header", ": ".join(pair))]
    url = f"http://127.0.0.1:{port}{ROUTES[client]}"
    outcome = probed(url, upstream_port, "--model", upstream, "--json", *headers)
    assert outcome.status in (0, 1), outcome.err
    report, differing = outcome.json, {}
    with served(upstream_port):
        for scenario in report["scenarios"]:
            direct = seen_by_the_sdk(upstream_port, upstream, upstream, scenario)
            proxied = seen_by_the_sdk(port, client, upstream, scenario)
            signed, kept = (seen.pop("signed", set()) for seen in (direct, proxied))
            if direct != proxied:
                differing[scenario] = {k: v for k, v in proxied.items() if v != direct.get(k)}
            elif upstream == client and signed - kept:
                differing[scenario] = f"no {signed - kept}"
    for finding in report["findings"]:
        print(f"{finding['scenario']}: {finding['message']}")
        print(f"  the SDK has {differing.get(finding['scenario'])}")
    assert {finding["scenario"] for finding in report["findings"]} == set(differing), differing
