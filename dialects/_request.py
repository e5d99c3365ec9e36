"""Translate a request: the client's ─▶ a conversation ─▶ upstream's. The answer goes back here."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from dialects._dialect import Dialect
from dialects._json.values import Json, at, without_halves
from dialects._output.restoring import ClientRequest
from dialects._registry import get
from dialects._relay import Relay
from dialects._replay import _NO_LIMITS, translated
from dialects._request_error import RequestError
from dialects._requests.conversation import Conversation, Losses
from dialects._requests.fields import Refused, checked_copy, name_at, optional
from dialects._requests.paths import model_in
from dialects._requests.tools import rename_tools
from dialects._requests.turns import arrange
from dialects._result import Fault

_CLIENTS = ("chat", "responses", "anthropic", "gemini")
_UPSTREAMS = (*_CLIENTS, "bedrock")


@dataclass(frozen=True, slots=True)
class TranslatedRequest:
    """Upstream's request, and the way back for its answer. `translate_request` makes one."""

    body: dict[str, Any]
    path: str
    """From the host's root."""
    headers: dict[str, str]
    """Those that the API demands, without credentials."""
    streaming: bool
    dropped: list[Fault]
    """What upstream's request has no place for."""
    _client: Dialect = field(repr=False)
    _upstream: Dialect = field(repr=False)
    _asked: ClientRequest = field(repr=False)
    _drops_usage: bool = field(repr=False)

    def relay(self, **options: Any) -> Relay:
        """A `Relay` for upstream's stream. The options are that class's."""
        if self._client is self._upstream:
            return Relay(self._upstream, **options)
        return self._relay({"drop_usage": self._drops_usage} | options)

    def response(self, body: dict[str, Any], **options: Any) -> dict[str, Any]:
        """The client's answer for upstream's unstreamed one. The options are `translate`'s."""
        return translated(body, self._upstream, self._client, self._relay(_NO_LIMITS | options))

    def _relay(self, options: Json) -> Relay:
        options.setdefault("carry_signatures", True)
        relay = Relay(self._upstream, to=self._client, **options)
        if relay._translation:
            relay._translation.answer_to(self._asked)
        return relay


def translate_request(
    body: dict[str, Any],
    dialect: str | Dialect,
    *,
    to: str | Dialect,
    path: str | None = None,
    model: str | None = None,
    max_tokens: int = 8192,
) -> TranslatedRequest:
    """A client's request, for an upstream of another dialect. `body` is parsed JSON.

    `path` is the client's, in which Gemini names the model and asks for a stream. `model` replaces
    the client's. `max_tokens` is for a target that demands a limit, if the client gave none.
    Raises `RequestError` for a request that is malformed, or has content with no place there.
    """
    client, upstream = get(dialect), get(to)
    reader, writer = _code_for(client.name, upstream.name)
    if not (isinstance(path or "", str) and isinstance(model or "", str)):
        raise TypeError("path and model must be strings")
    if type(max_tokens) is not int or max_tokens < 1:
        raise ValueError(f"max_tokens must be a whole number above 0, got {max_tokens!r:.40}")
    body, losses, asked = checked_copy(body), Losses(), ClientRequest({})
    try:
        name = without_halves(model or _clients_model(body, path or "", client.name))
        if not name and (client is not upstream or client.name == "gemini"):
            raise RequestError("model", "no model is named, in the body or in the path")
        optional(body, "stream", bool)
        streaming = client._parts.wire.streaming(body, path or "")
        if client is upstream:
            reader.unwrap(body, losses)
            if model and ("model" in body or client.name != "gemini"):
                body["model"] = name
            sent = body
        else:
            conversation = Conversation(losses, name, streaming, default_max_tokens=max_tokens)
            reader.read(body, conversation)
            declared = rename_tools(conversation, writer.TOOL_NAME)
            asked = ClientRequest(declared, conversation.is_legacy, conversation.used_ids)
            arrange(conversation, writer.takes_id, ids_may_recur=writer.IDS_MAY_RECUR)
            sent = writer.write(conversation)
    except Refused as refusal:
        raise refusal.within(body) from None
    return TranslatedRequest(
        sent,
        writer.path(name, streaming),
        {"content-type": "application/json"} | writer.HEADERS,
        streaming,
        losses.faults(),
        client,
        upstream,
        asked,
        client.name == "chat" and streaming and not at(body, "stream_options", "include_usage"),
    )


def _clients_model(body: Json, path: str, client: str) -> str:
    in_body = name_at(body, "model", may_lack=True)
    return model_in(path) or in_body if client == "gemini" else in_body or model_in(path)


@cache
def _code_for(client: str, upstream: str) -> tuple[ModuleType, ModuleType]:
    if client not in _CLIENTS or upstream not in _UPSTREAMS:
        raise ValueError(
            f"requests go from {', '.join(_CLIENTS)} to those and bedrock, "
            f"not from {client} to {upstream}"
        )
    reader = import_module(f"dialects.{client}._request_read")
    return reader, import_module(f"dialects.{upstream}._request_write")
