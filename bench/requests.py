"""Request translation beside llm-rosetta's and LiteLLM's: CPU time, in turns within one run.

Each contender gets a freshly parsed body, since the peers change theirs, and parsing is not timed.
A pair counts only the requests that both translate. Requests with media by URL are left out,
because LiteLLM would fetch them.
"""

import gc
import json
import logging
import os
import warnings
from collections.abc import Callable
from time import process_time_ns
from typing import Any

from dialects import translate_request
from fuzz.conversations import CLIENTS, NO_REQUESTS, agent_turns, recorded, spelled

Json = dict[str, Any]
Case = tuple[str, str, str]  # the body's text, the client's dialect and upstream's
Translator = Callable[[Json, str, str], object]

_ROUNDS = 5
_ROSETTAS_NAMES = {"chat": "openai_chat", "responses": "openai_responses", "gemini": "google"}
_EVERY_PAIR = [(client, to) for client in CLIENTS for to in CLIENTS if client != to]
# It goes through chat, so these are its single steps.
_LITELLMS_PAIRS = [(client, "chat") for client in CLIENTS[1:]] + [("chat", "anthropic")]


def ours(body: Json, client: str, to: str) -> object:
    return translate_request(body, client, to=to, model="m")


def _parse(text: Any, client: str, to: str) -> object:
    return json.loads(text)


def rosetta() -> Translator:
    from llm_rosetta.pipeline import ConversionPipeline

    def translate(body: Json, client: str, to: str) -> object:
        names = (_ROSETTAS_NAMES.get(client, client), _ROSETTAS_NAMES.get(to, to))
        return ConversionPipeline(*names).convert_request(body)

    return translate


def litellm() -> Translator:
    """Its transformations alone, without the routing and logging that its proxy adds."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing it downloads a price list
    import litellm as package
    from litellm.google_genai.adapters.transformation import GoogleGenAIAdapter
    from litellm.llms.anthropic.chat.transformation import AnthropicConfig
    from litellm.llms.anthropic.messages.adapters import transformation as from_anthropic
    from litellm.responses.litellm_completion_transformation import transformation as responses

    package.suppress_debug_info = True
    adapter, google = from_anthropic.LiteLLMAnthropicMessagesAdapter(), GoogleGenAIAdapter()
    config, model = responses.LiteLLMCompletionResponsesConfig, "claude-sonnet-4-5"
    claude = AnthropicConfig()

    def translate(body: Json, client: str, to: str) -> object:
        if client == "anthropic":
            return adapter.translate_anthropic_to_openai(body)
        if client == "responses":
            items = body.pop("input")
            return config.transform_responses_api_request_to_chat_completion_request(
                "m", items, body
            )
        if client == "gemini":
            contents, settings = body.pop("contents"), body.pop("generationConfig", None)
            body.pop("model", None)
            return google.translate_generate_content_to_completion("m", contents, settings, **body)
        messages = body.pop("messages")
        params = claude.map_openai_params(body, {}, model, drop_params=True)
        return claude.transform_request(model, messages, params, {}, {})

    return translate


def race(cases: list[Case], translators: list[Translator]) -> tuple[int, list[float]]:
    """How many cases all translate, and each one's mean of the least times, in microseconds."""
    least = []
    for text, client, to in cases:
        try:
            rounds = [
                [_time(each, text, client, to) for each in translators] for _ in range(_ROUNDS)
            ]
        except Exception:
            continue
        least.append([min(times) for times in zip(*rounds, strict=True)])
    return len(least), [sum(times) / len(least) / 1000 for times in zip(*least, strict=True)]


def _time(translate: Translator, text: str, client: str, to: str) -> int:
    body = json.loads(text)
    start = process_time_ns()
    translate(body, client, to)
    return process_time_ns() - start


def agent(client: str, calls: int) -> str:
    tools = ["look", *(f"tool_{number}" for number in range(19))]
    result = "    total = sum(line.price for line in order.lines)\n" * 30
    return json.dumps(spelled(client, agent_turns(calls, result), "Be careful. " * 900, tools))


def main() -> None:
    peers = {"llm-rosetta": (rosetta(), _EVERY_PAIR), "LiteLLM": (litellm(), _LITELLMS_PAIRS)}
    logging.disable()
    warnings.simplefilter("ignore")
    gc.freeze()
    accepted = [
        (each["dialect"], json.dumps(each["request"]))
        for each in recorded()
        if each["status"] == 200
    ]
    workloads = {
        "recorded": [(client, text) for client, text in accepted if '"http' not in text],
        "agent, 200 KB": [(client, agent(client, 100)) for client in CLIENTS],
    }
    print("| Requests | Peer | Translations | Ours, µs | Peer, µs | Ratio |\n" + "|---" * 6 + "|")
    for workload, bodies in workloads.items():
        for name, (peer, pairs) in peers.items() if bodies else ():
            cases = [
                (text, client, to)
                for client, text in bodies
                for each, to in pairs
                if each == client
            ]
            count, (mine, theirs) = race(cases, [ours, peer])
            figures = f"{count} of {len(cases)} | {mine:.0f} | {theirs:.0f} | {theirs / mine:.1f}"
            print(f"| {workload} | {name} | {figures} |", flush=True)
    if not accepted:
        print(NO_REQUESTS)
    for calls in (50, 500, 5000):
        bodies = {client: json.dumps(spelled(client, agent_turns(calls))) for client in CLIENTS}
        cases = [(bodies[client], client, to) for client, to in _EVERY_PAIR]
        _, [mine] = race(cases, [ours])
        texts = [(json.dumps(text), client, to) for text, client, to in cases]
        _, [parsing] = race(texts, [_parse])
        each = mine / (2 * calls)
        print(f"{2 * calls} messages: {each:.1f} µs each, {mine / parsing:.1f} times json.loads")


if __name__ == "__main__":
    main()
