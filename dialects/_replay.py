"""Write a complete response as a stream, or in another dialect."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from dialects._assembler import assemble
from dialects._deltas import Delta, Reasoning, Refusal, Text, ToolCallArguments
from dialects._dialect import Dialect
from dialects._json.values import dump
from dialects._registry import get, parts_of
from dialects._relay import Relay
from dialects.edit._editor import Editor

# The caller already has the whole response in memory.
_NO_LIMITS: dict[str, Any] = {"max_event_size": sys.maxsize, "max_response_size": sys.maxsize}


def replay(
    response: dict[str, Any],
    dialect: str | Dialect,
    *,
    include_usage: bool = True,
    piece: int | None = None,
) -> bytes:
    """A complete response as a well-formed stream, which assembles to that response.

    With `piece`, text, reasoning and arguments come in pieces of at most so many characters.
    Raises `ValueError` for a response that is cut, failed or in another dialect, since its stream
    would look better than it is.
    """
    if piece is not None and type(piece) is not int:
        raise TypeError(f"expected piece as a whole number of characters, got {piece!r:.40}")
    if piece is not None and piece < 1:
        raise ValueError(f"piece must be at least 1 character, got {piece}")
    # Through a repairing relay, so that a backend's sparse response comes out well-formed too.
    editors = [] if piece is None else [_InPieces(piece)]
    relay = Relay(dialect, edit=editors, drop_usage=not include_usage, **_NO_LIMITS)
    return _streamed(response, dialect, relay, "replayed")


def translate(
    response: dict[str, Any],
    dialect: str | Dialect,
    *,
    to: str | Dialect,
    edit: Iterable[Editor] | None = None,
    model: str | None = None,
    carry_signatures: bool = False,
) -> dict[str, Any]:
    """A complete response in another dialect, or edited: what its stream would assemble to.

    The options are `Relay`'s. Raises `ValueError` for a response that is cut, failed or in another
    dialect, and for one that would look better than it is in the target.
    """
    to = get(to)
    relay = Relay(
        dialect, to=to, edit=edit, model=model, carry_signatures=carry_signatures, **_NO_LIMITS
    )
    return translated(response, dialect, to, relay)


def translated(
    response: dict[str, Any], dialect: str | Dialect, to: str | Dialect, relay: Relay
) -> dict[str, Any]:
    """The response that a client of the dialect `to` assembles from this relay."""
    stream = _streamed(response, dialect, relay, "translated")
    assembled = assemble(stream, to, **_NO_LIMITS).response
    assert assembled is not None
    return assembled


def _streamed(response: dict[str, Any], dialect: str | Dialect, relay: Relay, verb: str) -> bytes:
    if not isinstance(response, dict):
        raise TypeError(
            f"expected the response as a dict, got {type(response).__name__}: "
            "pass result.response, json.loads(body), or an SDK object's to_dict()"
        )
    sent = relay.feed(dump(parts_of(dialect).wire.from_sdk(response)))
    result = relay.close()
    if result.error:
        why = "it has no sign of having finished" if result.status == "truncated" else result.error
        raise ValueError(f"only a complete {result.dialect} response can be {verb}: {why}")
    if relay.failure:
        raise ValueError(relay.failure.message)
    return sent + relay.release()


class _InPieces(Editor):
    _may_change_text = False

    def __init__(self, size: int) -> None:
        self._size = size

    def feed(self, delta: Delta) -> Iterable[Delta]:
        if isinstance(delta, (Text, Reasoning, Refusal, ToolCallArguments)) and delta.text:
            starts = range(0, len(delta.text), self._size)
            return [replace(delta, text=delta.text[at : at + self._size]) for at in starts]
        return (delta,)
