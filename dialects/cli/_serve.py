"""`sse serve`: answer each request with the scenario that its prompt names."""

import re
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import dialects
from dialects._json.values import Json, leaves, load
from dialects.cli._terminal import Colour, complain, write
from dialects.cli._upstream import CannotRun, Reply, Request, not_found, refusal, reply, serving
from dialects.testing import _damage, _scenarios
from dialects.testing._scenarios import Scenario

_PROMPT_FIELDS = ("messages", "input", "contents", "prompt")
_DAMAGE = "damage:"
_LIVE_PAUSE = 0.2  # seconds: long enough for a person to see tokens come one by one


def serve(options: Namespace) -> int:
    try:
        with serving(options.host, options.port, _answer) as url:
            write(f"Serving on {url}\n")
            while True:
                time.sleep(3600)
    except CannotRun as error:
        complain(str(error))
        return 2


def _answer(request: Request) -> Reply:
    route, dialect = request.path.partition("?")[0], request.dialect  # a query may hold a key
    if dialect is None:
        complain(f"{request.method} {route}: no dialect's route", Colour.YELLOW)
        return not_found(replace(request, path=route))
    try:
        fields = load(request.body or b"{}")
    except ValueError:
        fields = None
    if type(fields) is not dict:
        message = "the request's body is not a JSON object in UTF-8"
        return _refuse(route, f"{message}, or is compressed, which is not read here", dialect)
    name, known = _name_in(fields), _known(dialect.name)
    if name and name not in known:
        message = f"{dialect.name} has no scenario {name}: use one of {', '.join(known)}"
        return _refuse(route, message, dialect)
    complain(f"{route}: {name or 'plain, as the prompt names no scenario'}", Colour.DIM)
    scenario = known[name or "plain"]
    chunks = scenario.chunks(dialect.name)
    return reply(request, dialect, scenario, chunks, partial(_paced, scenario))


def _refuse(route: str, message: str, dialect: dialects.Dialect) -> Reply:
    complain(f"{route}: {message}", Colour.YELLOW)
    return refusal(dialects.Failure(message, "invalid_request"), dialect)


def _known(dialect: str) -> dict[str, Scenario]:
    known = {scenario.name: scenario for scenario in _scenarios.scenarios(dialect)}
    for name, edit in _damage.edits(dialect).items():
        known[_DAMAGE + name] = Scenario(_DAMAGE + name, "", _scenarios.FULL_TURN, edit=edit)
    return known


def _name_in(fields: Json) -> str | None:
    """The last name in the last message: agents put words of their own before the user's."""
    prompt = next((fields[key] for key in _PROMPT_FIELDS if fields.get(key)), "")
    last = prompt[-1] if isinstance(prompt, list) else prompt
    texts = [
        text
        for path, text in leaves({"text": last})
        if isinstance(text, str) and path[-1] in ("text", "content")
    ]
    words, names = re.findall(rf"(?:{_DAMAGE})?[\w-]+", " ".join(texts)), _scenarios.names()
    return next((w for w in reversed(words) if w in names or w.startswith(_DAMAGE)), None)


def _paced(scenario: Scenario, chunks: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        time.sleep(_LIVE_PAUSE if scenario.live else scenario.pause(chunks))
