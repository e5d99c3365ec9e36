"""Tell a second answer, spliced in by a gateway's retry, from a stream whose ids merely change.

Good streams change ids too: on every chunk, every few seconds (Groq), or once after a first
chunk that has only the role. A retry begins as the stream did, and then keeps its new id.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Retries:
    id: object = None
    """The last chunk's."""
    is_suspicious: bool = False
    """The last chunk had the first new id. If the next one keeps it, it began another answer."""
    ids_wander: bool = False
    """They have changed in mid-answer and it was no retry, so a new one alone says nothing."""

    def is_spliced(
        self, id: object, *, had_output: bool, may_start: bool, must_start: bool
    ) -> bool:
        """Ask for each chunk that has a new id, and for the next one while `is_suspicious`.

        The chunk `may_start` an answer if it is like the stream's first. It `must_start` one if,
        besides, those in between were not.
        """
        if id == self.id:
            return self.is_suspicious
        self.id = id
        if not had_output:
            return False
        if must_start:
            return True
        self.is_suspicious = may_start and not (self.ids_wander or self.is_suspicious)
        self.ids_wander = not self.is_suspicious
        return False
