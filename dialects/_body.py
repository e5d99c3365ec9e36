"""A body that is one JSON value, or no JSON at all, where a stream was expected."""

from typing import Any

from pydantic_core import from_json

from dialects._assembly import Assembly
from dialects._fields import report_in_body, value_of
from dialects._foreign import describe, excerpt, sniff, wrong_dialect
from dialects._json import JsonLimit, dump, load, objects
from dialects._registry import ALL
from dialects._wire import DONE


class Body:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._text = bytearray()

    @property
    def size(self) -> int:
        return len(self._text)

    def text(self) -> bytes:
        return bytes(self._text).strip()

    def take(self, frame: bytes) -> list[bytes] | None:
        """The frames to read in this one's place, or `None` if it is no part of such a body."""
        if self._text:  # parsing again at every blank line would be quadratic
            self._text += frame
            return []
        if failure := sniff(frame):
            self._assembly.fail(failure)
            return []
        if not frame.lstrip().startswith((b"{", b"[")):
            return None
        value = value_of(frame)
        frames = [] if value is None else self._as_stream(value)
        if not (frames or self._assembly.ended):  # if events follow, it was lost content
            self._text += frame
        return frames

    def close(self) -> list[bytes]:
        text = self.text()
        try:
            return self._as_stream(load(text))
        except JsonLimit as error:
            self._assembly.faults.lose("unreadable-payload", str(error), "limit")
        except ValueError as error:
            if _is_cut(text):
                self._assembly.faults.add("half-event")
            elif text.startswith(b'{"') and "Extra data" not in str(error):
                self._assembly.seems_to_be(f"invalid JSON ({error}): {excerpt(text)}")
            else:
                self._assembly.seems_to_be(describe(text))
        return []

    def _as_stream(self, value: Any) -> list[bytes]:
        """A whole response is that response. Without `alt=sse`, Gemini sends an array of them."""
        assembly = self._assembly
        first = value[0] if type(value) is list and value else value
        found = [parts for parts in ALL if type(first) is dict and parts.wire.is_response(first)]
        parts = assembly.parts or (found[0] if found else None)
        if parts and parts in found:
            assembly.faults.add("unstreamed-body")
            events = objects(value) if type(value) is list else parts.unfold(value)
            return [*map(parts.wire.encode, events), *[DONE] * parts.wire.ends_with_done]
        if failure := report_in_body(value):
            assembly.fail(failure)
        elif parts and found:
            assembly.fail(wrong_dialect(found[0].wire.name, parts.wire.name))
        else:
            assembly.seems_to_be(describe(dump(value)))
        return []


def _is_cut(text: bytes) -> bool:
    try:
        from_json(text.decode("utf-8", "ignore"))
    except ValueError as error:
        return str(error).startswith("EOF")
    return False
