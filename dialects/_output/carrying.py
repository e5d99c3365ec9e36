"""What a client must carry, besides a signature, for its next request to be translated well."""

from collections import defaultdict

from dialects._base.signatures import Signature, wrap
from dialects._base.steps import Block
from dialects._json.values import Json


class Carrying:
    def __init__(self, *, keeps_text: bool) -> None:
        """`keeps_text` is for a client that joins or discards reasoning. A signature is only good
        with the very text that it signs, so that text is wrapped with it.
        """
        self.keeps_text = keeps_text
        self.unsigned: dict[int, bytearray] = defaultdict(bytearray)
        """Each choice's reasoning since its last signature."""
        self._origin: Json | None = None

    def add(self, reasoning: Block, text: str) -> None:
        self._origin = reasoning.origin
        if self.keeps_text:
            self.unsigned[reasoning.choice] += text.encode()

    def wrap(self, signature: Signature, choice: int, origin: Json | None) -> str:
        # Gemini's signatures stand alone, as do those of calls.
        is_alone = signature.dialect == "gemini" or signature.call_id
        text = "" if is_alone else self.unsigned.pop(choice, b"").decode()
        return wrap(signature, text=text, origin=origin or self._origin)

    def mark(self, dialect: str) -> str:
        """For what has no signature: it says whose that is, so that no other upstream gets it."""
        return wrap(Signature(dialect, ""), origin=self._origin)
