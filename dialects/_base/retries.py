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
    """The id has already changed without a retry, so a new id alone is no sign of one."""

    def is_spliced(
        self, id: object, *, had_output: bool, may_start: bool, must_start: bool
    ) -> bool:
        """Ask for each chunk that has a new id, and for the next one while `is_suspicious`.

        `may_start`: the chunk looks like the stream's first, for example by having a role.
        `must_start`: it does, and the chunks since the first did not.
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
