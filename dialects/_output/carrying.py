"""What a client must carry, besides a signature, for its next request to be translated well."""

from collections import defaultdict

from dialects._base.signatures import Signature, payload_of, wrap
from dialects._base.steps import Block
from dialects._json.values import Json


class Carrying:
    def __init__(self, *, keeps_text: bool, fills_ids: bool) -> None:
        """`keeps_text` is for a client that joins or discards reasoning. A signature is only good
        with the very text that it signs, so that text is wrapped with it. `fills_ids` is for
        one that may keep nothing of a turn but its text and calls.
        """
        self.keeps_text = keeps_text
        self.unsigned: dict[int, bytearray] = defaultdict(bytearray)
        """Each choice's reasoning since its last signature."""
        self.since_call: dict[int, list[str]] = defaultdict(list)
        """Each choice's wrapped reasoning since its last call."""
        self._fills_ids = fills_ids
        self._origin: Json | None = None

    def add(self, reasoning: Block, text: str) -> None:
        self._origin = reasoning.origin
        if self.keeps_text:
            self.unsigned[reasoning.choice] += text.encode()

    def wrap(self, signature: Signature, choice: int, origin: Json | None) -> str:
        # Gemini's signatures stand alone, as do those of calls.
        is_alone = signature.dialect == "gemini" or signature.call_id
        text = "" if is_alone else self.unsigned.pop(choice, b"").decode()
        wrapped = wrap(signature, text=text, origin=origin or self._origin)
        if self._fills_ids and not is_alone:
            self.since_call[choice].append(wrapped)
        return wrapped

    def for_call_id(self, dialect: str, choice: int) -> str:
        """All the signed reasoning that led to a call, or nothing if there was none."""
        before = [*map(payload_of, self.since_call.pop(choice, ()))]
        return wrap(Signature(dialect, ""), origin={"before": before}) if before else ""

    def mark(self, dialect: str) -> str:
        """For what has no signature: it says whose that is, so that no other upstream gets it."""
        return wrap(Signature(dialect, ""), origin=self._origin)
