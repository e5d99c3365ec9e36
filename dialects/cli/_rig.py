"""Both ends of a proxy under test: the client that calls it, and the upstream that it calls."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import dialects
from dialects.cli._caller import Caller
from dialects.cli._upstream import CannotRun, Reply, Request, not_found, reply
from dialects.testing._client import Client, Delivery
from dialects.testing._judge import quote
from dialects.testing._scenarios import PLAIN, Scenario

_STEP_PATIENCE = 0.25  # seconds to wait for a token where timing is not judged


@dataclass
class _Exchange:
    """One request to the proxy, and what upstream saw of it."""

    scenario: Scenario
    chunks: list[bytes] | None
    """`None` while upstream's dialect is unknown."""
    client: Client
    patience: float
    """Seconds for which upstream waits for the client to see a token."""
    due: list[int] = field(default_factory=list)
    answered: list[Request] = field(default_factory=list)
    strays: list[Request] = field(default_factory=list)
    has_stalled: bool = False

    def paced(self, chunks: list[bytes]) -> Iterator[bytes]:
        """Send a chunk once the client has the last one's token, so the proxy reads them apart.

        After a chunk that completes no token, only a short pause separates them.
        """
        for number, chunk in enumerate(chunks):
            yield chunk
            if self.due and not self.has_stalled:
                self.has_stalled = not self.client.sees(self.due[number], within=self.patience)
            time.sleep(self.scenario.pause(chunks))


class Rig:
    """Runs one exchange at a time, so whatever the proxy asks of upstream belongs to that one."""

    def __init__(self, caller: Caller, upstream: str | None, timeout: float) -> None:
        self._caller = caller
        self._upstream = dialects.get(upstream) if upstream else None
        self._upstream_url = ""
        self._timeout = timeout
        self._exchange = _Exchange(PLAIN, None, Client(caller.dialect), 0)
        self._streams = False
        self._has_hung = False

    def answer(self, request: Request) -> Reply:
        """Called on the server's threads."""
        exchange, dialect = self._exchange, self._upstream or request.dialect
        if dialect is None or request.method != "POST":
            exchange.strays.append(request)
            return not_found(request)
        exchange.answered.append(request)
        chunks = exchange.chunks or exchange.scenario.chunks(dialect.name)
        return reply(request, dialect, exchange.scenario, chunks, exchange.paced)

    def greet(self, upstream_url: str) -> str:
        """See that the proxy is set up, and return the dialect that it expects of upstream."""
        self._upstream_url = upstream_url
        exchange = _Exchange(PLAIN, None, Client(self._caller.dialect), 0)
        delivery = self._run(exchange, self._timeout)
        if delivery.is_endless:
            raise CannotRun(
                f"the proxy called upstream, but its answer had not ended after {self._timeout:g} "
                "seconds: see its log, or set a longer --timeout"
            )
        routed = exchange.answered[0].dialect
        self._upstream = self._upstream or routed
        assert self._upstream is not None  # or `answer` would have refused the request
        result = dialects.assemble(delivery.body, self._caller.dialect, check=False)
        if result.error and routed and routed.name != self._upstream.name:
            raise CannotRun(
                f"the proxy calls upstream's route for {routed.name}, and failed on a stream of "
                f"{self._upstream.name}: set --upstream {routed.name}"
            )
        return self._upstream.name

    def deliver(self, dialect: str, scenario: Scenario, chunks: list[bytes]) -> Delivery:
        client, backstop = Client(self._caller.dialect), self._timeout / 3
        # A proxy that buffers, or hangs, would otherwise cost the whole wait in every scenario.
        patience = backstop if scenario.live else _STEP_PATIENCE if self._streams else 0
        timeout = backstop if self._has_hung else self._timeout
        due = client.expect(chunks, dialect, scenario.hold)
        exchange = _Exchange(scenario, chunks, client, patience, due)
        delivery = self._run(exchange, timeout + patience)
        self._has_hung |= delivery.is_endless
        if scenario.live:
            is_whole = not any(request.wants_a_stream for request in exchange.answered)
            delivery.is_held_back = exchange.has_stalled or is_whole
            self._streams |= not delivery.is_held_back
        return delivery

    def _run(self, exchange: _Exchange, timeout: float) -> Delivery:
        self._exchange, scenario = exchange, exchange.scenario
        prompt = f"{scenario.name} {secrets.token_hex(6)}"  # new each time, to get past a cache
        delivery = self._caller.call(
            prompt, exchange.client, choices=scenario.choices, timeout=timeout
        )
        if not exchange.answered:
            raise CannotRun(self._advice(exchange, delivery))
        return delivery

    def _advice(self, exchange: _Exchange, delivery: Delivery) -> str:
        """Why upstream was not asked, as far as can be told, and what to set."""
        if strays := [request for request in exchange.strays if request.method == "POST"]:
            return (
                f"the proxy called {quote(strays[0].path.partition('?')[0], 120)}, which is no "
                "dialect's route: set --upstream to the dialect that it expects there"
            )
        point = f"set its upstream's base URL to {self._upstream_url}"
        body = quote(delivery.body.decode("utf-8", "replace"), 300)
        did = f"answered with status {delivery.status} ({body})"
        if delivery.is_endless:
            did, point = "hung", f"{point}, or set a longer --timeout"
        elif delivery.is_broken_off and not delivery.body:
            did = "closed the connection"
        elif delivery.status in (401, 403):
            point = "give its key, as in --header 'Authorization: Bearer KEY'"
        elif exchange.chunks:
            point = "turn off its rate limits, and any cool-down after upstream's failures"
        else:
            point += ", and --model to a model that it sends there"
        return f"the proxy {did} and never called our upstream: {point}"
