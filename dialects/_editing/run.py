"""The fast path through editors: follow a run of look-alike events, each with one token.

While editors only pass text on or hold it back, what they hold is one string, and the aligner is
not needed. That takes a token in a fifth of the time.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic

from dialects._base.rewriter import Event, Heard, Rewriter
from dialects._deltas import Delta
from dialects._editing.aligner import Aligner
from dialects._editing.chain import Chain
from dialects._json.values import without_halves
from dialects._output.output import Follower
from dialects._output.reading import text_of

# Held text is copied for each token, so past this length it is left to the aligner.
_MOST_BEHIND = 256
_BACKSLASH = ord("\\")


class EditedRun(Generic[Event]):
    __slots__ = (
        *("_aligner", "_behind", "_chain", "_choice", "_edit", "_kind", "_like", "_queue"),
        *("_rewriter", "_send", "ends_unedited", "template", "unedited"),
    )

    def __init__(
        self,
        like: Heard[Event],
        chain: Chain,
        aligner: Aligner[Event],
        rewriter: Rewriter[Event],
        send: Callable[[list[Event]], bytes],
    ) -> None:
        self._like, self._chain, self._aligner = like, chain, aligner
        self._rewriter, self._send = rewriter, send
        [self._kind], self._choice = like.texts, like.choice
        self._edit = chain.continuing(self._kind, like.choice) or self._feed
        self._queue = aligner.queues[like.choice]
        self._behind = ""  # what editors hold, and the aligner has not been told of
        self.unedited: Follower[bytes] | None = None
        """Gives upstream's own frame, for a token that has come straight back."""
        self.template: Callable[[str], bytes] | None = None
        """Writes text as the rewriter would, but without building an event."""
        self.ends_unedited = True
        """The client has had the last frame's other values, such as its counts."""

    def follow(self, frame: bytes, token: bytes) -> bytes:
        chain = self._chain
        if chain.halt:
            return b""
        text = text_of(token) if _BACKSLASH in token else token.decode()
        try:
            answer = self._edit(text)
        except Exception as error:
            chain.halt = error
            return b""
        if answer == text and self.unedited and not (self._behind or self._queue):
            self.ends_unedited = True
            return self.unedited(frame, token)
        self.ends_unedited = False
        came = self._behind + text
        if isinstance(answer, str):
            if came.startswith(answer) and not self._queue and len(came) < _MOST_BEHIND:
                self._behind = came[len(answer) :]
                return (self.template or self._write)(answer) if answer else b""
            answer = [self._kind(without_halves(answer), choice=self._choice)]
        data = self._send(self._align(came, answer))
        self._behind = self._aligner.take_back(self._choice, self._kind, _MOST_BEHIND)
        return data

    def _feed(self, text: str) -> str | list[Delta]:
        """Just the editors' text, if it is one delta of the run's kind and choice."""
        kind, choice = self._kind, self._choice
        edited = self._chain.feed(kind(text, choice=choice))
        if len(edited) == 1 and type(answer := edited[0]) is kind and answer.choice == choice:
            return answer.text
        return edited or ""

    def _write(self, text: str) -> bytes:
        delta = self._kind(text, choice=self._choice)
        return self._send(list(self._rewriter.prose(delta, self._like)))

    def end(self) -> None:
        if self._behind:
            self._align(self._behind, [])

    def _align(self, came: str, edited: list[Delta]) -> list[Event]:
        if any(type(delta) is not self._kind or delta.choice != self._choice for delta in edited):
            self.unedited = self.template = None  # that may close the block
        heard = replace(self._like, texts={self._kind: came})
        return self._aligner.take(heard, edited, has_rest=False)
